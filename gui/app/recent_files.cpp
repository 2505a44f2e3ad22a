#include "gui/app/recent_files.h"

#include <QSettings>

#include "gui/views/file_button.h"

namespace assay::gui {
namespace {

constexpr auto kRecentKey = "recent";
constexpr int kMostRecentEntries = 10;

}  // namespace

RecentFiles::RecentFiles(QSettings* settings) : settings_(settings) {
  if (settings_ == nullptr) return;
  for (const QVariant& entry : settings_->value(kRecentKey).toList()) {
    if (!entry.toStringList().isEmpty()) entries_ << entry.toStringList();
  }
}

void RecentFiles::add(QStringList paths) {
  paths.removeAll(QString());
  if (paths.isEmpty()) return;
  entries_.removeAll(paths);
  entries_.prepend(paths);
  entries_ = entries_.mid(0, kMostRecentEntries);
  store();
}

void RecentFiles::clear() {
  entries_.clear();
  store();
}

QString RecentFiles::titleOf(const QStringList& paths) {
  QStringList names;
  for (const QString& path : paths)
    names << (names.isEmpty() ? shortPath(path) : path.section('/', -1));
  return names.join(" + ");
}

void RecentFiles::store() {
  if (settings_ != nullptr) {
    settings_->setValue(kRecentKey, QVariantList(entries_.begin(), entries_.end()));
  }
  changed();
}

}  // namespace assay::gui
