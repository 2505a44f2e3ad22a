#include "gui/app/window_workspace.h"

#include <QFileInfo>
#include <QLocale>
#include <QMessageBox>
#include <QPushButton>
#include <algorithm>

#include "gui/app/layout_memory.h"
#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"
#include "gui/workspace/joint_report.h"
#include "gui/workspace/report_dialog.h"

namespace assay::gui {
namespace {

constexpr auto kWorkspaceFilter = "Assay workspaces (*.assay)";
// Comparing snapshots misses no change, and needs no signal from each control. This much work can
// be lost in a crash.
constexpr int kWatchIntervalMs = 2000;
constexpr int kRestoreWaitMs = 50;
constexpr qsizetype kMostListedLines = 8;

QString linesOf(const QStringList& lines) {
  QStringList shown = lines.mid(0, kMostListedLines);
  if (lines.size() > shown.size()) shown << QString("and %1 more").arg(lines.size() - shown.size());
  return shown.join('\n');
}

QMessageBox* newQuestion(QWidget& parent, const QString& title, const QString& text,
                         QMessageBox::StandardButtons buttons) {
  auto* question = new QMessageBox(QMessageBox::Question, title, {}, buttons, &parent);
  question->setAttribute(Qt::WA_DeleteOnClose);
  question->setTextFormat(Qt::PlainText);
  question->setText(text);
  return question;
}

}  // namespace

WindowWorkspace::WindowWorkspace(QWidget& window, StudyTabs& tabs, LayoutMemory& layouts,
                                 JobRunner& jobs)
    : window_(window),
      tabs_(tabs),
      layouts_(layouts),
      jobs_(jobs),
      reading_(jobs),
      saving_(jobs),
      reporting_(jobs),
      empty_(tabs.work()) {
  const auto showFailures = [this](const JobSlot& slot, const char* what) {
    connect(&slot, &JobSlot::failed, this,
            [this, what](const QString& cause) { showFailure(&window_, what, cause); });
  };
  showFailures(reading_, "The workspace cannot be opened.");
  showFailures(saving_, "The workspace was not saved.");
  showFailures(reporting_, "The report was not written.");
  watch_.callOnTimeout(this, &WindowWorkspace::followChanges);
  watch_.start(kWatchIntervalMs);
}

Workspace::Work WindowWorkspace::work() const {
  Workspace::Work work = tabs_.work();
  work.report = report_;
  return work;
}

Workspace WindowWorkspace::snapshot() const {
  const QString front =
      tabs_.isHidden() ? QString() : tabs_.views()[tabs_.currentIndex()]->info().title;
  return {work(), front, layouts_.arrangement()};
}

bool WindowWorkspace::hasUnsavedWork() const {
  if (tabs_.isRestoring()) return false;
  if (!path_.isEmpty()) return work() != saved_;
  return hasText(report_) || std::ranges::any_of(tabs_.views(), &StudyView::hasUnsavedOutput);
}

void WindowWorkspace::whenRestored(const std::function<void()>& action) {
  if (!tabs_.isRestoring()) return action();
  QTimer::singleShot(kRestoreWaitMs, this, [this, action] { whenRestored(action); });
}

bool WindowWorkspace::refusesWhileWriting() {
  const bool writing = saving_.busy() || reporting_.busy() ||
                       std::ranges::any_of(tabs_.views(), &StudyView::isWriting);
  if (writing) {
    showFailure(&window_, "A file is still being written.",
                "Wait for it, or cancel it at the top right of the window.");
  }
  return writing;
}

void WindowWorkspace::confirmDiscard(const std::function<void()>& proceed) {
  if (!hasUnsavedWork()) return proceed();
  // Someone who has never used a workspace is asked about their results alone.
  if (path_.isEmpty() && !hasText(report_)) return confirmEachResult(0, proceed);
  QMessageBox* question =
      newQuestion(window_, "Unsaved Workspace",
                  path_.isEmpty() ? "Your notes have not been saved. Save the workspace first?"
                                  : QFileInfo(path_).fileName() + " has changed. Save it first?",
                  QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel);
  question->setDefaultButton(QMessageBox::Save);
  connect(question, &QDialog::finished, this, [this, proceed](int answer) {
    if (answer == QMessageBox::Save) save(proceed);
    if (answer == QMessageBox::Discard) proceed();
  });
  question->open();
}

void WindowWorkspace::confirmEachResult(size_t firstView, const std::function<void()>& proceed) {
  if (firstView == tabs_.views().size()) return proceed();
  tabs_.views()[firstView]->confirmDiscard(
      [this, firstView, proceed] { confirmEachResult(firstView + 1, proceed); });
}

void WindowWorkspace::askToOpen() {
  askForFiles(&window_, "Open Workspace", kWorkspaceFilter,
              [this](const QStringList& paths) { open(paths.front()); });
}

void WindowWorkspace::open(const QString& path, const std::function<void()>& onOpened) {
  read(path, [this, onOpened, file = QFileInfo(path).absoluteFilePath()](const Unpacked& unpacked) {
    replaceWith(unpacked, [this, onOpened, file] {
      path_ = file;
      saved_ = work();
      fileUsed(file);
      if (onOpened) onOpened();
    });
  });
}

void WindowWorkspace::startAfresh() {
  auto nothing = std::make_shared<UnpackedWorkspace>();
  nothing->workspace.layout = layouts_.arrangement();
  replaceWith(nothing, [] {});
}

void WindowWorkspace::read(const QString& path,
                           const std::function<void(const Unpacked&)>& onRead) {
  reading_.start(
      JobKind::Plain,
      [path](JobLink& link) {
        return std::make_shared<const UnpackedWorkspace>(
            readWorkspace(toPath(path), link.monitor()));
      },
      onRead);
  fileJobStarted(&reading_, "Opening");
}

void WindowWorkspace::replaceWith(const Unpacked& unpacked, const std::function<void()>& settle) {
  const auto onRestored = [this, unpacked, settle](const QStringList& problems) {
    layouts_.arrange(unpacked->workspace.layout);
    viewRequested(tabs_.viewNamed(unpacked->workspace.front));
    window_.unsetCursor();
    announced({});
    settle();
    changed();
    explain(unpacked->missing, problems);
  };
  const auto restore = [this, unpacked, onRestored] {
    viewRequested(nullptr);
    window_.setCursor(Qt::BusyCursor);
    announced("Setting up the views…");
    path_.clear();
    saved_ = {};
    report_ = unpacked->workspace.work.report;
    tabs_.restore(unpacked, onRestored);
  };
  whenRestored([this, restore] {
    if (!refusesWhileWriting()) confirmDiscard([this, restore] { whenRestored(restore); });
  });
}

void WindowWorkspace::explain(const QStringList& missing, const QStringList& problems) {
  QStringList parts;
  if (!missing.isEmpty()) {
    parts << "These files are not there:\n" + linesOf(missing)
          << "Results are shown as they were saved. To run a study again, open its files from "
             "where they are now.";
  }
  if (!problems.isEmpty()) parts << "This was left out:\n" + linesOf(problems);
  if (parts.isEmpty()) return;
  showFailure(&window_, "The workspace is open, but not all of it was found.", parts.join("\n\n"));
}

void WindowWorkspace::save(const std::function<void()>& onSaved) {
  whenRestored([this, onSaved] { path_.isEmpty() ? saveAs(onSaved) : write(path_, onSaved); });
}

void WindowWorkspace::saveAs(const std::function<void()>& onSaved) {
  const QString model = QFileInfo(tabs_.work().model.model).completeBaseName();
  const QString usual = (model.isEmpty() ? "workspace" : model) + kWorkspaceExtension;
  askWhereToSave(&window_, "Save Workspace", kWorkspaceFilter, path_.isEmpty() ? usual : path_,
                 [this, onSaved](const QString& typed) {
                   // Only its extension makes it open as a workspace, and "run-1.5" gets none.
                   const QString path =
                       isWorkspacePath(typed) ? typed : typed + kWorkspaceExtension;
                   if (path == typed || !QFileInfo::exists(path))
                     return whenRestored([=, this] { write(path, onSaved); });
                   showFailure(&window_, "The workspace was not saved.",
                               path + " is there already. To replace it, choose it by that name.");
                 });
}

void WindowWorkspace::write(const QString& path, const std::function<void()>& onSaved) {
  // Of two writes at once, the older could end last.
  if (saving_.busy() && refusesWhileWriting()) return;
  const Workspace workspace = snapshot();
  saving_.start(
      JobKind::Plain,
      [path, workspace](JobLink& link) {
        writeWorkspace(toPath(path), workspace, link.monitor());
        return workspace.work;
      },
      [this, path, onSaved](const Workspace::Work& written) {
        path_ = path;
        saved_ = written;
        for (const ViewRecord& record : written.views) {
          StudyView* view = tabs_.viewNamed(record.name);
          if (view->hasUnsavedOutput() && view->sharedOutput() == record.result)
            view->setSaved(true);
        }
        fileUsed(path);
        announced("Wrote " + QFileInfo(path).fileName());
        changed();
        if (onSaved) onSaved();
      });
  fileJobStarted(&saving_, "Saving");
}

void WindowWorkspace::composeReport() {
  QStringList withResults;
  for (const StudyView* view : tabs_.views()) {
    if (view->hasOutput()) withResults << view->info().title;
  }
  if (withResults.isEmpty() || tabs_.isRestoring()) return;
  auto* dialog = new ReportDialog(report_, withResults, &window_);
  connect(dialog, &ReportDialog::edited, this, [this](const ReportPlan& plan) {
    report_ = plan;
    changed();
  });
  connect(dialog, &ReportDialog::exportRequested, this, &WindowWorkspace::exportReport);
  dialog->open();
}

void WindowWorkspace::exportReport(const QString& path) {
  if (reporting_.busy() && refusesWhileWriting()) return;
  reporting_.start(
      JobKind::Plain,
      [path, work = work()](JobLink& link) {
        writeJointReport(toPath(path), work, link.monitor());
        return path;
      },
      [this](const QString& written) { announced("Wrote " + QFileInfo(written).fileName()); });
  fileJobStarted(&reporting_, "Writing");
}

void WindowWorkspace::keepRecoverable(const QString& folder) {
  recovery_ = new Recovery(folder, this);
  connect(recovery_, &Recovery::failed, this, [this](const QString& cause) {
    announced("Autosave failed: " + cause.section(": ", -1));
  });
  offerAbandoned();
}

void WindowWorkspace::offerAbandoned() {
  recovery_->findAbandoned([this](const Recovery::Copy& found, const QDateTime& written) {
    QMessageBox* question =
        newQuestion(window_, "Restore Your Work",
                    "Assay did not close properly. Restore the work that it had open on " +
                        QLocale().toString(written, "d MMMM 'at' HH:mm") + '?',
                    QMessageBox::Yes | QMessageBox::Discard | QMessageBox::Cancel);
    question->button(QMessageBox::Yes)->setText("&Restore");
    question->button(QMessageBox::Discard)->setText("&Discard");
    question->button(QMessageBox::Cancel)->setText("Ask &Next Time");
    question->setDefaultButton(QMessageBox::Yes);
    connect(question, &QDialog::finished, this, [this, found](int answer) {
      if (answer == QMessageBox::Yes) recover(found);
      if (answer != QMessageBox::Discard) return;
      found->discard();
      offerAbandoned();  // Another window may have gone with it.
    });
    question->open();
  });
}

void WindowWorkspace::recover(const Recovery::Copy& copy) {
  read(copy->file(), [this, copy](const Unpacked& unpacked) {
    replaceWith(unpacked, [this, copy, unpacked] {
      // Only a copy that this user's own window wrote may say where Save goes.
      path_ = unpacked->workspace.origin;
      for (const QString& name : unpacked->workspace.unsaved) {
        if (StudyView* view = tabs_.viewNamed(name)) view->setSaved(false);
      }
      recovery_->adopt(copy);
    });
  });
}

void WindowWorkspace::followChanges() {
  if (tabs_.isRestoring()) return;
  changed();
  if (recovery_ == nullptr) return;
  Workspace now = snapshot();
  if (now.work == empty_) return recovery_->drop();
  now.origin = path_;
  for (const StudyView* view : tabs_.views()) {
    if (view->hasUnsavedOutput()) now.unsaved << view->info().title;
  }
  // A new layout alone is not worth disturbing a study that may be measuring time.
  const std::optional<Workspace>& kept = recovery_->kept();
  if (!kept || kept->work != now.work || (*kept != now && jobs_.idle())) recovery_->keep(now);
}

}  // namespace assay::gui
