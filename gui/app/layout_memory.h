#pragma once

#include <QObject>
#include <vector>

class QMainWindow;
class QSettings;
class QSplitter;

namespace assay::gui {

/// Remembers where the user has put the views' docks and splitters.
class LayoutMemory : public QObject {
 public:
  /// With no settings, it can only reset.
  LayoutMemory(QSettings* settings, QObject* parent);

  /// Restores what was saved under `name`. The view must last as long as this is used.
  void track(const QString& name, const QWidget& view);
  void save() const;
  /// Puts everything back where it was before track().
  void reset();

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  struct Area {
    QString key;
    QMainWindow* docks;
    QByteArray opening;
    bool arranged = false;  ///< It has been on screen, and so its docks have real sizes.
  };

  void trackSplitter(const QString& key, QSplitter* splitter);

  QSettings* settings_;
  std::vector<Area> areas_;
  std::vector<QSplitter*> splitters_;
};

}  // namespace assay::gui
