#pragma once

#include <QMainWindow>
#include <memory>
#include <vector>

#include "gui/app/start_page.h"
#include "gui/jobs/jobs.h"
#include "gui/views/study_view.h"

class QSettings;
class QStackedWidget;

namespace assay::gui {

class ActivityNotice;
class LayoutMemory;
class StudyTabs;
class WindowWorkspace;

/// The menus, the start page and a tab for each study. It hands files to the view that takes them.
class MainWindow : public QMainWindow {
 public:
  /// The layout, the theme and the recent files are kept in `settings`, which must outlive the
  /// window. With none, nothing is remembered.
  explicit MainWindow(QSettings* settings = nullptr);
  ~MainWindow() override;

  /// Inputs, saved results and a workspace, in any order. A problem with any of them is shown in a
  /// dialog.
  void openFiles(const QStringList& paths);

  /// Offers what a crash has left in `folder`, and from now on keeps a copy of the workspace there.
  void keepRecoverable(const QString& folder);
  /// Whether a workspace is being put into the views.
  bool isRestoring() const;

  const JobRunner& jobs() const { return jobs_; }

 protected:
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  void connectView(StudyView* view);
  void connectWorkspace();
  void addFileMenu();
  void addWorkspaceEntries(QMenu& menu);
  void addViewMenu();
  void addHelpMenu();
  void showView(StudyView* view);
  void copyCommand();
  void runExample(StudyView* view);
  /// `favoured` has the first say over a file that several views can open. It may be null.
  void askToOpen(StudyView* favoured);
  void openFor(StudyView* favoured, const QStringList& paths);
  void handOut(StudyView* favoured, const std::vector<OpenedFile>& files);
  /// Null while the start page shows.
  StudyView* currentView() const;
  void followCurrentView();
  void followWorkspace();

  QSettings* settings_;
  RecentFiles recent_;

  JobRunner jobs_;
  JobSlot probing_{jobs_};
  QStackedWidget* pages_;
  StudyTabs* tabs_;
  const std::vector<StudyView*>& views_;  ///< Opening a workspace puts new ones in their places.
  ActivityNotice* notice_;
  LayoutMemory* layouts_;
  std::unique_ptr<WindowWorkspace> workspace_;
  QMenu* editMenu_ = nullptr;
  QMenu* panelsMenu_ = nullptr;
  QMenu* studyMenu_ = nullptr;
  QAction* copyCommand_ = nullptr;
  QAction* save_ = nullptr;
  QAction* export_ = nullptr;
  QAction* compose_ = nullptr;
  bool closeConfirmed_ = false;
};

}  // namespace assay::gui
