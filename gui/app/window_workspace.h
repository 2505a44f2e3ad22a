#pragma once

#include <QObject>
#include <QTimer>
#include <functional>

#include "gui/app/study_tabs.h"
#include "gui/workspace/recovery.h"

namespace assay::gui {

class LayoutMemory;

/// A window's workspace as the user meets it: the commands that open and save it and compose its
/// report, the question before work is lost, and the copy that outlives a crash.
class WindowWorkspace : public QObject {
  Q_OBJECT

 public:
  /// All must outlive it. Dialogs belong to `window`.
  WindowWorkspace(QWidget& window, StudyTabs& tabs, LayoutMemory& layouts, JobRunner& jobs);

  /// Offers what a crash has left in `folder`, and from now on keeps a copy there.
  void keepRecoverable(const QString& folder);

  /// Reads it in a job, and asks before any work is lost. Then it calls `onOpened`.
  void open(const QString& path, const std::function<void()>& onOpened = {});
  void askToOpen();
  /// Empties every view.
  void startAfresh();
  /// Asks for a file if it has none.
  void save(const std::function<void()>& onSaved = {});
  void saveAs(const std::function<void()>& onSaved = {});
  void composeReport();

  /// Empty until it is opened or saved.
  const QString& path() const { return path_; }
  bool hasUnsavedWork() const;
  /// Calls `proceed` once no work can be lost: at once, or after asking the user.
  void confirmDiscard(const std::function<void()>& proceed);
  /// Whether it is writing a file, or a view is. If so, a dialog says that it must end first.
  bool refusesWhileWriting();
  /// Calls `action` now, or as soon as the views have been restored.
  void whenRestored(const std::function<void()>& action);

 signals:
  /// Its path, or whether it has unsaved work, may be another.
  void changed();
  /// Null for the start page.
  void viewRequested(assay::gui::StudyView* view);
  /// A workspace has been opened or saved.
  void fileUsed(const QString& path);
  void fileJobStarted(assay::gui::JobSlot* slot, const QString& activity);
  void announced(const QString& news);

 private:
  using Unpacked = std::shared_ptr<const UnpackedWorkspace>;

  Workspace::Work work() const;
  Workspace snapshot() const;
  void read(const QString& path, const std::function<void(const Unpacked&)>& onRead);
  /// Puts it in place of all that the window holds, once the user agrees. `settle` says which file
  /// it is from.
  void replaceWith(const Unpacked& unpacked, const std::function<void()>& settle);
  void explain(const QStringList& missing, const QStringList& problems);
  void write(const QString& path, const std::function<void()>& onSaved);
  void exportReport(const QString& path);
  void confirmEachResult(size_t firstView, const std::function<void()>& proceed);
  void offerAbandoned();
  void recover(const Recovery::Copy& copy);
  void followChanges();

  QWidget& window_;
  StudyTabs& tabs_;
  LayoutMemory& layouts_;
  const JobRunner& jobs_;
  JobSlot reading_;
  JobSlot saving_;
  JobSlot reporting_;
  QString path_;
  ReportPlan report_;
  const Workspace::Work empty_;
  Workspace::Work saved_;         ///< What the file holds.
  Recovery* recovery_ = nullptr;  ///< Null unless a copy is kept.
  QTimer watch_;
};

}  // namespace assay::gui
