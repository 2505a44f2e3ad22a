#include "gui/app/layout_memory.h"

#include <QEvent>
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
    areas_.push_back({nextKey("docks"), docks, docks->saveState()});
    docks->installEventFilter(this);
  }
  for (QSplitter* splitter : view.findChildren<QSplitter*>()) {
    trackSplitter(nextKey("splitter"), splitter);
  }
}

void LayoutMemory::save() const {
  if (settings_ == nullptr) return;
  for (const Area& area : areas_) {
    if (area.arranged) settings_->setValue(area.key, area.docks->saveState());
  }
}

void LayoutMemory::reset() {
  if (settings_ != nullptr) settings_->remove(kLayoutGroup);
  for (const Area& area : areas_) {
    area.docks->restoreState(area.opening);
    shareRoomByHints(*area.docks);
  }
  for (QSplitter* splitter : splitters_) resetSplitter(*splitter);
}

bool LayoutMemory::eventFilter(QObject* watched, QEvent* event) {
  if (event->type() != QEvent::Show) return false;
  Area& area = *std::ranges::find(areas_, watched, &Area::docks);
  if (std::exchange(area.arranged, true)) return false;
  // By then the layouts around it have given it its size.
  QTimer::singleShot(0, area.docks, [this, docks = area.docks, key = area.key] {
    const bool restored =
        settings_ != nullptr && docks->restoreState(settings_->value(key).toByteArray());
    if (!restored) shareRoomByHints(*docks);
  });
  return false;
}

// A board may add, move and hide a splitter's panels, so sizes count only for the same number.
void LayoutMemory::trackSplitter(const QString& key, QSplitter* splitter) {
  splitters_.push_back(splitter);
  if (settings_ == nullptr) return;
  connect(splitter, &QSplitter::splitterMoved, this, [this, key, splitter] {
    const QList<int> sizes = splitter->sizes();
    settings_->setValue(key, QVariantList(sizes.begin(), sizes.end()));
  });
  QList<int> sizes;
  for (const QVariant& size : settings_->value(key).toList()) sizes << size.toInt();
  if (sizes.size() != splitter->count() || sizes.isEmpty()) return;
  const int widest = std::ranges::max(sizes);
  std::ranges::replace(sizes, 0, widest);  // For a panel that was hidden.
  splitter->setSizes(sizes);
}

}  // namespace assay::gui
