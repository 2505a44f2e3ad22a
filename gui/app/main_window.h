#pragma once

#include <QMainWindow>
#include <vector>

#include "gui/jobs/job_slot.h"
#include "gui/views/study_view.h"

class QStackedWidget;
class QTabWidget;

namespace assay::gui {

/// The menus, the start page and a tab for each study. It hands files to the view that takes them.
class MainWindow : public QMainWindow {
 public:
  MainWindow();
  ~MainWindow() override;

  /// Inputs and saved results, in any order. A problem with any of them is shown in a dialog.
  void openFiles(const QStringList& paths);

  const JobRunner& jobs() const { return jobs_; }

 protected:
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  void addView(StudyView* view);
  void addMenus();
  void runExample(const QString& title);
  void askToOpen();
  void handOut(const std::vector<OpenedFile>& files);
  /// Null while the start page shows.
  StudyView* currentView() const;
  void followCurrentView();
  /// Asks about each unsaved result from this view on, and then closes.
  void confirmClose(size_t firstView);

  JobRunner jobs_;
  JobSlot probing_{jobs_};
  std::vector<StudyView*> views_;
  QStackedWidget* pages_;
  QTabWidget* tabs_;
  QMenu* studyMenu_ = nullptr;
  QAction* save_ = nullptr;
  QAction* export_ = nullptr;
  bool closeConfirmed_ = false;
};

}  // namespace assay::gui
