#pragma once

#include <QObject>
#include <QStringList>

class QSettings;

namespace assay::gui {

/// What was opened lately, newest first. Files that were opened together make one entry.
class RecentFiles : public QObject {
  Q_OBJECT

 public:
  /// With no settings, the list lasts as long as this object.
  explicit RecentFiles(QSettings* settings);

  const QList<QStringList>& entries() const { return entries_; }
  /// Empty paths are left out.
  void add(QStringList paths);
  void clear();

  /// Such as "mnist/model.onnx + samples.npz".
  static QString titleOf(const QStringList& paths);

 signals:
  void changed();

 private:
  void store();

  QSettings* settings_;
  QList<QStringList> entries_;
};

}  // namespace assay::gui
