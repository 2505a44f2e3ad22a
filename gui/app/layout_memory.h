#pragma once

#include <QJsonObject>
#include <QObject>
#include <QVariant>
#include <map>

class QMainWindow;
class QSettings;
class QSplitter;

namespace assay::gui {

/// Remembers where the user has put the views' docks and splitters.
class LayoutMemory : public QObject {
 public:
  /// With no settings, it can only reset.
  LayoutMemory(QSettings* settings, QObject* parent);

  /// Restores what was saved under `name`. The view must last until another takes its name.
  void track(const QString& name, const QWidget& view);
  void save() const;
  /// Puts everything back where it was before track().
  void reset();

  /// What the user has arranged, for a workspace.
  QJsonObject arrangement() const;
  /// The reverse. What it lacks goes back to where it was before track().
  void arrange(const QJsonObject& arrangement);

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  struct Area {
    QMainWindow* docks = nullptr;
    QByteArray opening;
    QByteArray wanted;      ///< For when it is first on screen.
    bool arranged = false;  ///< It has been on screen, and so its docks have real sizes.
  };

  struct Split {
    QSplitter* splitter = nullptr;
    QVariantList sizes;  ///< Empty until the user has moved it.
  };

  void trackSplitter(const QString& key, QSplitter* splitter);
  static void apply(const Area& area);
  static void apply(const Split& split);

  QSettings* settings_;
  std::map<QString, Area> areas_;  ///< By their keys in the settings.
  std::map<QString, Split> splits_;
};

}  // namespace assay::gui
