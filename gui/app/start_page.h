#pragma once

#include <QWidget>
#include <optional>
#include <vector>

#include "gui/app/recent_files.h"
#include "gui/views/study_view.h"

namespace assay::gui {

/// What the window shows until something is open: each study with its example, and the recent
/// files.
class StartPage : public QWidget {
  Q_OBJECT

 public:
  StartPage(const std::vector<StudyInfo>& studies, const RecentFiles& recent);

 signals:
  void openRequested(const QString& title);
  void filesChosen(const QStringList& paths);
  void exampleChosen(const QString& title);

 private:
  QWidget* cardFor(const StudyInfo& study);
  QWidget* recentCard(const RecentFiles& recent);
};

/// The paths of a study's example, in the nearest datasets/ at or above the program's folder.
/// Empty if it is not there.
std::optional<QStringList> findExample(const StudyInfo& study);

}  // namespace assay::gui
