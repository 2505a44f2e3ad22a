#include "gui/app/layout_memory.h"

#include <QMainWindow>
#include <QSettings>
#include <QSplitter>
#include <algorithm>

#include "gui/views/board_parts.h"

namespace assay::gui {
namespace {

constexpr auto kLayoutGroup = "layout";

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
    if (settings_ != nullptr)
      docks->restoreState(settings_->value(areas_.back().key).toByteArray());
  }
  for (QSplitter* splitter : view.findChildren<QSplitter*>()) {
    trackSplitter(nextKey("splitter"), splitter);
  }
}

void LayoutMemory::save() const {
  if (settings_ == nullptr) return;
  for (const Area& area : areas_) settings_->setValue(area.key, area.docks->saveState());
}

void LayoutMemory::reset() {
  if (settings_ != nullptr) settings_->remove(kLayoutGroup);
  for (const Area& area : areas_) area.docks->restoreState(area.opening);
  for (QSplitter* splitter : splitters_) resetSplitter(*splitter);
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
