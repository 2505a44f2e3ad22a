#pragma once

#include <QObject>
#include <QStringList>
#include <QWidget>
#include <optional>
#include <vector>

#include "gui/views/study_view.h"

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

/// What the window shows until something is open: each study with its example, and the recent
/// files.
class StartPage : public QWidget {
  Q_OBJECT

 public:
  /// The list must outlive it. Its views may be replaced by others of the same kinds.
  StartPage(const std::vector<StudyView*>& views, const RecentFiles& recent);

 signals:
  void openRequested(assay::gui::StudyView* view);
  void filesChosen(const QStringList& paths);
  void exampleChosen(assay::gui::StudyView* view);

 private:
  QWidget* cardFor(StudyView* const& view);
  QWidget* recentCard(const RecentFiles& recent);
};

/// The paths of a study's example, in the nearest datasets/ at or above the program's folder.
/// Empty if it is not there.
std::optional<QStringList> findExample(const StudyInfo& study);

}  // namespace assay::gui
