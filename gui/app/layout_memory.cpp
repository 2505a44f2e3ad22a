#include "gui/app/layout_memory.h"

#include <QEvent>
#include <QJsonArray>
#include <QMainWindow>
#include <QSettings>
#include <QSplitter>
#include <QTimer>
#include <algorithm>
#include <utility>

#include "gui/views/board_parts.h"

namespace assay::gui {
namespace {

constexpr auto kLayoutGroup = "layout";
// A workspace may be anyone's. A view's docks take a few hundred bytes.
constexpr qsizetype kMostDockStateBytes = 4096;
constexpr int kWidestPanel = 100'000;

/// Left to itself, Qt keeps the sizes of its first layout, which has too little room.
void shareRoomByHints(QMainWindow& area) {
  if (area.centralWidget() != nullptr) return;
  QList<QDockWidget*> docks;
  QList<int> widths;
  QList<int> heights;
  for (QDockWidget* dock : area.findChildren<QDockWidget*>()) {
    docks << dock;
    widths << dock->widget()->sizeHint().width();
    heights << dock->widget()->sizeHint().height();
  }

  area.resizeDocks(docks, widths, Qt::Horizontal);
  area.resizeDocks(docks, heights, Qt::Vertical);
}

}  // namespace

LayoutMemory::LayoutMemory(QSettings* settings, QObject* parent)
    : QObject(parent), settings_(settings) {}

void LayoutMemory::track(const QString& name, const QWidget& view) {
  int number = 0;
  const auto nextKey = [&](const char* kind) {
    return QString("%1/%2/%3-%4").arg(kLayoutGroup, name, kind, QString::number(++number));
  };
  for (QMainWindow* docks : view.findChildren<QMainWindow*>()) {
    const QString key = nextKey("docks");
    areas_[key] = {docks, docks->saveState(),
                   settings_ != nullptr ? settings_->value(key).toByteArray() : QByteArray()};
    docks->installEventFilter(this);
  }
  for (QSplitter* splitter : view.findChildren<QSplitter*>()) {
    trackSplitter(nextKey("splitter"), splitter);
  }
}

void LayoutMemory::save() const {
  if (settings_ == nullptr) return;
  for (const auto& [key, area] : areas_) {
    if (area.arranged) settings_->setValue(key, area.docks->saveState());
  }
}

void LayoutMemory::reset() {
  if (settings_ != nullptr) settings_->remove(kLayoutGroup);
  arrange({});
}

QJsonObject LayoutMemory::arrangement() const {
  QJsonObject arrangement;
  for (const auto& [key, area] : areas_) {
    const QByteArray state = area.arranged ? area.docks->saveState() : area.wanted;
    if (!state.isEmpty()) arrangement[key] = QString::fromLatin1(state.toBase64());
  }
  for (const auto& [key, split] : splits_) {
    if (!split.sizes.isEmpty()) arrangement[key] = QJsonArray::fromVariantList(split.sizes);
  }
  return arrangement;
}

void LayoutMemory::arrange(const QJsonObject& arrangement) {
  for (auto& [key, area] : areas_) {
    area.wanted = QByteArray::fromBase64(arrangement[key].toString().toLatin1());
    if (area.wanted.size() > kMostDockStateBytes) area.wanted.clear();
    if (!area.arranged) continue;
    area.docks->restoreState(area.opening);
    apply(area);
  }
  for (auto& [key, split] : splits_) {
    split.sizes = arrangement[key].toArray().toVariantList();
    resetSplitter(*split.splitter);
    apply(split);
  }
}

bool LayoutMemory::eventFilter(QObject* watched, QEvent* event) {
  if (event->type() != QEvent::Show) return false;
  for (auto& [key, area] : areas_) {
    if (area.docks != watched || area.arranged) continue;
    // By then the layouts around it have given it its size.
    QTimer::singleShot(0, area.docks, [shown = &area] {
      if (!std::exchange(shown->arranged, true)) apply(*shown);
    });
  }
  return false;
}

void LayoutMemory::trackSplitter(const QString& key, QSplitter* splitter) {
  splits_[key] = {splitter, settings_ != nullptr ? settings_->value(key).toList() : QVariantList()};
  apply(splits_[key]);
  connect(splitter, &QSplitter::splitterMoved, this, [this, key, splitter] {
    const QList<int> sizes = splitter->sizes();
    splits_[key].sizes = QVariantList(sizes.begin(), sizes.end());
    if (settings_ != nullptr) settings_->setValue(key, splits_[key].sizes);
  });
}

void LayoutMemory::apply(const Area& area) {
  if (!area.docks->restoreState(area.wanted)) shareRoomByHints(*area.docks);
}

// A board may add, move and hide a splitter's panels, so sizes count only for the same number.
void LayoutMemory::apply(const Split& split) {
  QList<int> sizes;
  for (const QVariant& size : split.sizes) sizes << std::clamp(size.toInt(), 0, kWidestPanel);
  if (sizes.size() != split.splitter->count() || sizes.isEmpty()) return;
  const int widest = std::ranges::max(sizes);
  std::ranges::replace(sizes, 0, widest);  // For a panel that was hidden.
  split.splitter->setSizes(sizes);
}

}  // namespace assay::gui
