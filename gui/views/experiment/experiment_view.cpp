#include "gui/views/experiment/experiment_view.h"

#include <fmt/format.h>

#include <QAction>
#include <QDir>
#include <QFileInfo>
#include <QVBoxLayout>
#include <nlohmann/json.hpp>

#include "assay/core/child_process.h"
#include "assay/core/timing.h"
#include "assay/formats/file.h"
#include "experiments/cli/invocation.h"
#include "experiments/studies/experiment/comparison_file.h"
#include "experiments/studies/experiment/experiment_study.h"
#include "experiments/studies/experiment/report_study.h"
#include "gui/figures/figure_text.h"
#include "gui/views/board_parts.h"
#include "gui/views/dialogs.h"
#include "gui/views/experiment/experiment_board.h"
#include "gui/views/file_button.h"
#include "gui/views/run_bar.h"

namespace assay::gui {
namespace {

// Summarising after every quick trial would take longer than the trials.
constexpr double kLeastTrialMsPerSummaryMs = 10;

constexpr std::string_view kExampleExperiment = R"(title = "LRU and ARC on three kinds of trace"
seeds = [1, 2, 3]

[[study]]
command = "cache"
policy = ["lru", "arc"]
capacity = 32

[study.grid]
generate = ["zipf", "scan", "drifting"]
skew = [0.6, 1.2]
)";

using ShowExperiment = std::function<void(const ExperimentDocument::Pointer&)>;

ExperimentDocument::Pointer runInJob(const std::filesystem::path& file,
                                     const ExperimentOptions& options, JobLink& link,
                                     const ShowExperiment& show) {
  const std::vector<TrialCommand> commands = trial_commands();
  const Monitor monitor = link.monitor();
  const ExperimentPlan plan = plan_experiment(file, commands, {}, monitor);
  Comparison growing = survey_experiment(plan, options, monitor);
  Stopwatch sinceShown;
  double summaryMs = 0;
  const auto onTrial = [&](size_t index, const TrialRecord& record) {
    growing.trials[index] = record;
    if (sinceShown.elapsed_ms() < kLeastTrialMsPerSummaryMs * summaryMs) return;
    sinceShown = {};
    link.postLatest([show, document = ExperimentDocument::of(growing)] { show(document); });
    summaryMs = sinceShown.elapsed_ms();
  };
  return ExperimentDocument::of(run_experiment(plan, options, monitor, onTrial));
}

}  // namespace

ExperimentView::ExperimentView(JobRunner& jobs)
    : StudyView(jobs),
      loading_(jobs),
      study_(jobs),
      file_(new FileButton("Choose a file…")),
      folder_(new FileButton("Choose a folder…")),
      runBar_(new RunBar(study_, "Run")),
      board_(new ExperimentBoard) {
  auto* controls = new QHBoxLayout;
  controls->addWidget(captioned("Experiment", file_));
  controls->addWidget(captioned("Folder of results", folder_));
  controls->addWidget(runBar_, 1, Qt::AlignBottom);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(kBoardGap, kBoardGap, kBoardGap, kBoardGap);
  layout->setSpacing(kBoardGap);
  layout->addLayout(controls);
  layout->addWidget(board_, 1);
  addActions({runBar_->runAction(), runBar_->cancelAction()});
  folder_->setEnabled(false);

  connect(file_, &QPushButton::clicked, this, [this] {
    askForFiles(this, "Open Experiment", "Experiments (*.toml)",
                [this](const QStringList& paths) { survey(paths.front()); });
  });
  connect(folder_, &QPushButton::clicked, this, [this] {
    askForFolder(this, "Folder of Results",
                 [this](const QStringList& paths) { survey(file_->path(), paths.front()); });
  });
  connect(runBar_->runAction(), &QAction::triggered, this, &ExperimentView::run);
  connect(board_, &ExperimentBoard::trialActivated, this,
          [this](const QString& path) { openRequested({path}); });
  watchLoading(loading_);
  // The finished trials are on disk, and may be ahead of those on show.
  connect(&study_, &JobSlot::cancelled, this, [this] { survey(file_->path(), folder_->path()); });
  connect(&study_, &JobSlot::failed, this, [this](const QString& cause) {
    showFailure(this, "The experiment has stopped.", cause);
  });
}

StudyInfo ExperimentView::info() const {
  return {"Experiment",
          "Runs studies over a grid of options and seeds, and compares the trials.",
          "an experiment file (.toml)",
          {"*.toml"},
          {}};
}

bool ExperimentView::canOpen(const OpenedFile& file) const {
  return file.extension == ".toml" || file.study == "experiment" || file.study == "run" ||
         file.study == "report";
}

void ExperimentView::open(const std::vector<OpenedFile>& files) {
  if (files.empty()) return openExample();
  const auto experiments = std::ranges::count(files, ".toml", &OpenedFile::extension);
  if (experiments == 0) return openResults(files);
  if (files.size() == 1) return survey(files.front().path);
  showFailure(this, "Open an experiment file on its own.", files[0].path + '\n' + files[1].path);
}

void ExperimentView::openExample() {
  study_.cancel();
  loading_.cancel();
  if (!example_) example_ = std::make_shared<QTemporaryDir>(QDir::tempPath() + "/example");
  const QString file = example_->filePath("policies.toml");
  try {
    if (!example_->isValid()) throw Error(example_->errorString().toStdString());
    if (!QFileInfo::exists(file)) write_file(toPath(file), kExampleExperiment);
  } catch (const Error& error) {
    return showFailure(this, "The example cannot be written.", toText(error.what()));
  }
  file_->setPath(file);
  folder_->setPath(example_->filePath("results"));
  opened();
  run();
}

void ExperimentView::survey(const QString& file, QString folder) {
  if (folder.isEmpty()) {
    const QFileInfo about(file);
    const QString parent = QFileInfo(about.path()).isWritable() ? about.path() : QDir::homePath();
    folder = parent + '/' + about.completeBaseName() + "-results";
  }
  loading_.start(
      JobKind::Plain,
      [file, folder](JobLink& link) {
        const std::vector<TrialCommand> commands = trial_commands();
        const ExperimentPlan plan = plan_experiment(toPath(file), commands, {}, link.monitor());
        return ExperimentDocument::of(
            survey_experiment(plan, {toPath(folder), {}, plan.folder()}, link.monitor()));
      },
      [this, file, folder](const ExperimentDocument::Pointer& document) {
        const bool another = file != file_->path();
        file_->setPath(file);
        folder_->setPath(folder);
        settle(document);
        opened(another ? QStringList(file) : QStringList());
      });
}

void ExperimentView::openResults(const std::vector<OpenedFile>& files) {
  std::vector<std::filesystem::path> paths(files.size());
  std::ranges::transform(files, paths.begin(), [](const auto& file) { return toPath(file.path); });
  loading_.start(
      JobKind::Plain,
      [paths](JobLink& link) {
        return ExperimentDocument::of(
            compare_results(paths, link.monitor(), paths.front().parent_path()));
      },
      [this, files](const ExperimentDocument::Pointer& document) {
        file_->setPath({});
        folder_->setPath({});
        settle(document);
        opened(pathsOf(files));
      });
}

void ExperimentView::run() {
  loading_.cancel();
  const ShowExperiment show = [this](const auto& document) { board_->setDocument(document); };
  study_.start(
      JobKind::Timed,
      [file = toPath(file_->path()), folder = toPath(folder_->path()), show, example = example_](
          JobLink& link) { return runInJob(file, {folder, {}, file.parent_path()}, link, show); },
      [this](const ExperimentDocument::Pointer& document) { settle(document); });
}

void ExperimentView::settle(const ExperimentDocument::Pointer& document) {
  if (study_.busy()) {
    study_.cancel();
    loading_.cancel();  // Cancelling starts a survey, which this document replaces.
  }
  const bool runnable = !file_->path().isEmpty();
  runBar_->setReady(runnable);
  folder_->setEnabled(runnable);
  board_->setDocument(document);
  std::vector<std::string> commands = document->comparison.commands;
  if (const std::filesystem::path& base = document->comparison.base; !base.empty()) {
    commands.front().insert(0, "cd " + shell_quoted(base.string()) + " && ");
  }
  setOutput({runnable ? QFileInfo(file_->path()).completeBaseName() : "comparison",
             [document] { return to_json(document->comparison); },
             [document] { return to_table(document->comparison); },
             toText(fmt::format("{}", fmt::join(commands, "\n")))},
            true);
}

}  // namespace assay::gui
