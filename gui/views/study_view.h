#pragma once

#include <QString>
#include <QStringList>
#include <QTimer>
#include <QWidget>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "assay/graph/plan.h"
#include "experiments/studies/study.h"
#include "gui/jobs/jobs.h"
#include "gui/views/board_parts.h"
#include "gui/views/run_bar.h"

namespace assay::gui {

/// Enough about a file to tell which view it belongs to.
struct OpenedFile {
  /// Reads the disk, so call it in a job. Throws InputError if the file is missing, or is a
  /// .json file that holds no result.
  static OpenedFile probe(const QString& path);

  QString path;
  QString extension;  ///< In lower case, with its dot. Empty for a folder.
  bool folder = false;
  bool layerList = false;  ///< A CSV with the columns of a list of convolutions.
  bool trace = false;  ///< A CSV with a header over a few columns of sizes. Others are matrices.
  QString study;       ///< Of a saved result, or "run" for an experiment's folder. Else empty.

  bool isFolderOfInputs() const { return folder && study.isEmpty(); }
};

QStringList pathsOf(const std::vector<OpenedFile>& files);

/// The path of the input with this role, such as "model". Empty if there is none.
QString inputPath(const Provenance& provenance, std::string_view role);

/// The input with the role "model", or else an empty one.
InputFile modelOf(const Provenance& provenance);

/// The option's first value. Empty if it has none.
QString firstWord(const Arguments& arguments, const std::string& option);

/// Empty if it is not there: a saved result may have come from another machine.
QString ifItExists(const std::filesystem::path& path);

/// The outcome's result, which keeps a share in it.
template <class Result>
std::shared_ptr<const Result> resultOf(const Outcome& outcome) {
  return {std::make_shared<Outcome>(outcome), &outcome.as<Result>()};
}

/// What the window says about a study.
struct StudyInfo {
  QString title;
  QString purpose;         ///< A sentence for the start page.
  QString inputs{};        ///< The files it takes, in words. Empty if it takes only results.
  QStringList patterns{};  ///< The same, for a file dialog, as in "*.onnx".
  /// Files to open together, relative to datasets/. With none, open() generates the example.
  QStringList example{};
  QString start = "Run the example";  ///< The start page's button for that.
};

/// A Conv or ConvTranspose node, as one view hands it to another.
struct ModelLayer {
  QString model;
  Words shapes;  ///< Of the model's inputs, as --shape takes them.
  NodeId node = 0;
};

/// The model that is open, as one view hands it to the others.
struct OpenModel {
  QString model{};
  QString samples{};  ///< Empty if there are none.
  Words shapes{};     ///< Of the model's inputs, as --shape takes them.

  bool operator==(const OpenModel&) const = default;
};

/// What a view's controls are set to, as the options of a study. From the study's list, a workspace
/// knows which are files that may move, and which are commands that it must not bring back.
struct ViewState {
  std::string study{};  ///< Empty for a view that has nothing to keep.
  Arguments arguments{};

  bool operator==(const ViewState&) const = default;
};

/// Calls `work(monitor, onUpdate)` in a job, and posts copies of its growing result to `show`.
template <class Work, class Show>
auto withSnapshots(JobLink& link, const Work& work, const Show& show) {
  const auto share = []<class Result>(Result result) {
    return std::make_shared<const Result>(std::move(result));
  };
  return share(work(link.monitor(), [&](const auto& growing) {
    if (!growing.finished) link.postLatest([show, copy = share(growing)] { show(copy); });
  }));
}

/// One study's page. A subclass says which files it takes, opens them, and calls setOutput() when
/// it has a result. Its QWidget::actions() fill the Study menu while it is in front.
class StudyView : public QWidget {
  Q_OBJECT

 public:
  /// `jobs` must outlive the view. `failure` heads the dialog about a run that has failed.
  StudyView(JobRunner& jobs, QString failure, const QString& verb = "Run");

  virtual StudyInfo info() const = 0;
  virtual bool canOpen(const OpenedFile& file) const = 0;
  /// Takes files that canOpen() accepted. Signals opened() once it has something to show.
  virtual void open(const std::vector<OpenedFile>& files) = 0;
  /// The same for a layer that another view asks to be opened. Returns whether this view takes it.
  virtual bool openLayer(const ModelLayer& /*layer*/) { return false; }

  /// Another view has opened a model. This one gets ready to study it, but starts no run and drops
  /// no result.
  virtual void takeModel(const OpenModel& /*model*/) {}
  /// Another view has selected a node of that model, or none. It must not signal nodeSelected().
  virtual void selectNode(std::optional<NodeId> /*node*/) {}
  /// The model that its node ids refer to: its result's, or else the one that it last opened or
  /// took. The path is empty if there is none, and the hash if it is not known.
  virtual InputFile shownModel() const;
  /// Notes that `model` is the open one. The window calls it before takeModel().
  void setOpenModel(const OpenModel& model) { openModel_ = model; }

  /// What a workspace keeps besides the result. It is asked for every few seconds, so it must be
  /// quick, and must not throw. Of a view with neither, a workspace keeps openedFiles().
  virtual ViewState state() const { return {}; }
  /// Sets the controls of a new view, once any result has been opened in it. Missing inputs have
  /// been taken out. It may read files in `loading_`, and throw InputError.
  virtual void restoreState(const ViewState& /*state*/) {}
  /// Whether open() takes this file from a workspace.
  virtual bool canRestore(const OpenedFile& file) const { return canOpen(file); }
  /// Opens each of `files` on its own and then restores `state`, with no dialog and no run. `done`
  /// is told what went wrong.
  void restore(const std::vector<OpenedFile>& files, const ViewState& state,
               std::function<void(const QStringList& problems)> done);
  /// The latest input of each kind that opened() has named.
  const QStringList& openedFiles() const { return openedFiles_; }

  /// The `assay` line for what is on screen. Empty if there is nothing.
  virtual QString command() const;
  /// What it adds to the Edit menu.
  virtual QList<QAction*> editActions() const { return {}; }

  bool hasOutput() const { return output_ != nullptr; }
  bool hasUnsavedOutput() const { return hasOutput() && !saved_; }
  /// Null if there is none.
  const std::shared_ptr<const Outcome>& sharedOutput() const { return output_; }
  void setSaved(bool saved);

  /// Each asks for a file, and writes it in a job.
  void saveResult(const std::function<void()>& onSaved = {});
  void exportReport();

  using FileWriter = std::function<void(const std::filesystem::path&, const Monitor&)>;
  /// Calls `writer` in a job, and then `onWritten`. A failure is shown in a dialog.
  void writeInJob(const QString& path, const FileWriter& writer,
                  const std::function<void()>& onWritten = {});

  bool isWriting() const;

  /// Calls `proceed` once no unsaved result can be lost: at once, or after asking the user.
  void confirmDiscard(const std::function<void()>& proceed);

 signals:
  /// `files` join the recent ones. Some may be empty.
  void opened(const QStringList& files = {});
  /// Asks for a file to be opened in the view that takes it.
  void openRequested(const QStringList& paths);
  void layerRequested(const assay::gui::ModelLayer& layer);
  void modelOpened(const assay::gui::OpenModel& model);
  void nodeSelected(std::optional<assay::NodeId> node);
  void outputChanged();
  void fileWritten(const QString& path);
  /// A job has begun that has no run bar, so the window shows it and offers to cancel it.
  void fileJobStarted(assay::gui::JobSlot* slot, const QString& activity);

 protected:
  /// The run bar's button has been pressed.
  virtual void run() = 0;
  /// A run has failed or was cancelled: bring back what was on screen before it.
  virtual void rest() {}

  JobRunner& jobs() const { return jobs_; }
  /// Its path is empty until a view opens one.
  const OpenModel& openModel() const { return openModel_; }
  /// Null if there is none.
  const Outcome* output() const { return output_.get(); }
  void setOutput(std::optional<Outcome> outcome, bool saved);
  /// Reads a saved result in a job. Once no unsaved one can be lost, it ends any run and calls
  /// `adopt`.
  void loadResult(const QString& path, const std::function<void(const Outcome&)>& adopt);
  /// Signals modelOpened(), for a view that knows no samples. If the model is open already, it
  /// keeps its own.
  void announceModel(const QString& path, const Words& shapes = {});
  /// Whether there are several files, which a dialog then refuses with `advice`.
  bool refusesSeveral(const QStringList& paths, const QString& advice);
  /// A dock of settings at the left, which a run greys, and the board under the run bar and any
  /// player or steering bar.
  void layOutWithSidebar(std::vector<Part> settings, QWidget* board, QWidget* player = nullptr,
                         int sidebarChars = 31);

  JobSlot loading_;  ///< Opens files. The window shows its jobs, and a dialog their failures.
  JobSlot study_;    ///< Runs the study, under the run bar.
  RunBar* runBar_;
  QString failure_;

 private:
  struct Restoring {
    std::deque<std::function<void()>> steps{};
    std::function<void(const QStringList&)> done{};
    QStringList problems{};
  };

  void noteOpened(const QStringList& files);
  void continueRestoring();

  JobRunner& jobs_;
  std::shared_ptr<const Outcome> output_;
  bool saved_ = false;
  OpenModel openModel_;
  QStringList openedFiles_;
  std::unique_ptr<Restoring> restoring_;  ///< Null unless restore() is under way.
  QTimer nextStep_;
};

}  // namespace assay::gui
