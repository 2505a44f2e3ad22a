#pragma once

#include <QWidget>
#include <optional>
#include <vector>

#include "gui/views/study_view.h"

namespace assay::gui {

/// What the window shows until something is open: each study, with its example.
class StartPage : public QWidget {
  Q_OBJECT

 public:
  explicit StartPage(const std::vector<StudyInfo>& studies);

 signals:
  void openRequested();
  void exampleChosen(const QString& title);

 private:
  QWidget* cardFor(const StudyInfo& study);
};

/// The paths of a study's example, in the nearest datasets/ at or above the program's folder.
/// Empty if it is not there.
std::optional<QStringList> findExample(const StudyInfo& study);

}  // namespace assay::gui
