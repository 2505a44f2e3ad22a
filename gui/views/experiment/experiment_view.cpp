#include "gui/views/experiment/experiment_view.h"

#include <QDir>
#include <QFileInfo>

#include "assay/core/timing.h"
#include "engine/formats/file.h"
#include "experiments/studies/experiment/experiment_study.h"
#include "gui/figures/figure_text.h"
#include "gui/views/board_parts.h"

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

QString usualFolderOf(const QString& experiment) {
  const QFileInfo about(experiment);
  const QString parent = QFileInfo(about.path()).isWritable() ? about.path() : QDir::homePath();
  return parent + '/' + about.completeBaseName() + "-results";
}

using ShowExperiment = std::function<void(const ExperimentScene::Pointer&)>;

ExperimentScene::Pointer runInJob(const std::filesystem::path& file,
                                  const ExperimentOptions& options, JobLink& link,
                                  const ShowExperiment& show) {
  const Monitor monitor = link.monitor();
  const ExperimentPlan plan = plan_experiment(file, {}, monitor);
  Comparison growing = survey_experiment(plan, options, monitor);
  Stopwatch sinceShown;
  double summaryMs = 0;
  const auto onTrial = [&](size_t index, const TrialRecord& record) {
    growing.trials[index] = record;
    if (sinceShown.elapsed_ms() < kLeastTrialMsPerSummaryMs * summaryMs) return;
    sinceShown = {};
    link.postLatest([show, scene = ExperimentScene::of(growing)] { show(scene); });
    summaryMs = sinceShown.elapsed_ms();
  };
  return ExperimentScene::of(run_experiment(plan, options, monitor, onTrial));
}

}  // namespace

ExperimentView::ExperimentView(JobRunner& jobs) : StudyView(jobs, "The experiment has stopped.") {
  QWidget* controls = layOutRow(new QWidget, {captioned("Experiment", file_),
                                              captioned("Folder of results", folder_),
                                              {runBar_, 1, Qt::AlignBottom}});
  layOutColumn(this, {controls, {board_, 1}}, kBoardGap, QMargins() + kBoardGap);

  folder_->setEnabled(false);

  connect(file_, &QPushButton::clicked, this, [this] {
    askForFiles(this, "Open Experiment", "Experiments (*.toml)",
                [this](const QStringList& paths) { survey(paths.front()); });
  });
  connect(folder_, &QPushButton::clicked, this, [this] {
    askForFolder(this, "Folder of Results",
                 [this](const QStringList& paths) { survey(file_->path(), paths.front()); });
  });

  connect(board_, &ExperimentBoard::trialActivated, this,
          [this](const QString& path) { openRequested({path}); });

  // The finished trials are on disk, and may be ahead of those on show.
  connect(&study_, &JobSlot::cancelled, this, [this] { survey(file_->path(), folder_->path()); });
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
  if (!refusesSeveral(pathsOf(files), "Open an experiment file on its own."))
    survey(files.front().path);
}

ViewState ExperimentView::state() const {
  const QString file = file_->path();
  // The example's files go with the window.
  if (file.isEmpty() || (example_ && file.startsWith(example_->path()))) return {"run"};
  return {"run", {{"experiment", {file.toStdString()}}, {"out", {folder_->path().toStdString()}}}};
}

void ExperimentView::restoreState(const ViewState& state) {
  const QString file = firstWord(state.arguments, "experiment");
  const QString folder = firstWord(state.arguments, "out");
  if (file.isEmpty()) return;
  if (!folder.isEmpty() || !hasOutput()) return survey(file, folder);
  // The trials' folder has gone, so a survey would replace the comparison with an empty one.
  file_->setPath(file);
  folder_->setPath(usualFolderOf(file));
  folder_->setEnabled(true);
  runBar_->setReady(true);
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
  if (folder.isEmpty()) folder = usualFolderOf(file);
  loading_.start(
      JobKind::Plain,
      [file, folder](JobLink& link) {
        const ExperimentPlan plan = plan_experiment(toPath(file), {}, link.monitor());
        return ExperimentScene::of(
            survey_experiment(plan, {toPath(folder), {}, plan.folder()}, link.monitor()));
      },
      [this, file, folder](const ExperimentScene::Pointer& scene) {
        const bool another = file != file_->path();
        file_->setPath(file);
        folder_->setPath(folder);
        settle(scene);
        opened(another ? QStringList(file) : QStringList());
      });
}

void ExperimentView::openResults(const std::vector<OpenedFile>& files) {
  std::vector<std::filesystem::path> paths(files.size());
  std::ranges::transform(files, paths.begin(), [](const auto& file) { return toPath(file.path); });
  loading_.start(
      JobKind::Plain,
      [paths](JobLink& link) {
        return ExperimentScene::of(
            compare_results(paths, link.monitor(), paths.front().parent_path()));
      },
      [this, files](const ExperimentScene::Pointer& scene) {
        file_->setPath({});
        folder_->setPath({});
        settle(scene);
        opened(pathsOf(files));
      });
}

void ExperimentView::run() {
  loading_.cancel();
  const ShowExperiment show = [this](const auto& scene) { board_->setScene(scene); };
  study_.start(
      JobKind::Timed,
      [file = toPath(file_->path()), folder = toPath(folder_->path()), show, example = example_](
          JobLink& link) { return runInJob(file, {folder, {}, file.parent_path()}, link, show); },
      [this](const ExperimentScene::Pointer& scene) { settle(scene); });
}

void ExperimentView::settle(const ExperimentScene::Pointer& scene) {
  if (study_.busy()) {
    study_.cancel();
    loading_.cancel();  // Cancelling starts a survey, which this scene replaces.
  }
  const bool runnable = !file_->path().isEmpty();
  runBar_->setReady(runnable);
  folder_->setEnabled(runnable);
  board_->setScene(scene);
  setOutput(Outcome(scene->comparison.study,
                    std::shared_ptr<const Comparison>(scene, &scene->comparison)),
            true);
}

}  // namespace assay::gui
