#include "gui/views/optimize/optimize_view.h"

#include <QElapsedTimer>
#include <QFileInfo>
#include <thread>

#include "engine/formats/table_words.h"
#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"

namespace assay::gui {
namespace {

constexpr size_t kMostEarlierStreams = 3;
constexpr std::chrono::milliseconds kProblemPace(250);
constexpr int kSidebarChars = 34;  // Room for the longest source's name.

QStringList matrixPatterns() {
  return {"*.mtx", "*.libsvm", "*.svm", "*.csv", "*.tsv", "*.npy", "*.npz"};
}

// The one matrix that a result was made from. Empty if there were several or none, or it has gone.
QString survivingInput(const Provenance& provenance) {
  QStringList paths;
  for (const InputFile& file : provenance.inputs) {
    if (!is_one_of(file.role, {"rhs", "history", "model", "samples", "preprocessor", "tokenizer"}))
      paths << toText(file.path);
  }
  return paths.size() == 1 && QFileInfo(paths.front()).isFile() ? paths.front() : QString();
}

// A snapshot copies every problem so far, so a longer stream sends them less often. One that was
// held back goes when the study next polls its monitor, as it does while it is paused.
OptimizeResult runWithSnapshots(const OptimizeOptions& options, Steering* steering,
                                const Monitor& monitor,
                                const std::function<void(const OptimizeResult&)>& onUpdate) {
  QElapsedTimer sinceSnapshot;
  const OptimizeResult* unsent = nullptr;
  const auto send = [&, owner = std::this_thread::get_id()] {
    if (std::this_thread::get_id() != owner || unsent == nullptr) return;
    if (sinceSnapshot.isValid() && sinceSnapshot.elapsed() < std::ssize(unsent->problems)) return;
    onUpdate(*std::exchange(unsent, nullptr));
    sinceSnapshot.start();
  };
  Monitor sending = monitor;
  sending.should_stop = [&] {
    send();
    return monitor.should_stop();
  };
  const auto hold = [&](const OptimizeResult& result) {
    unsent = result.finished ? nullptr : &result;
    send();
  };
  return run_optimize(options, sending, hold, steering);
}

}  // namespace

OptimizeView::OptimizeView(JobRunner& jobs)
    : PlayedView(jobs, "optimize", "The optimisers cannot be run.", kMostEarlierStreams),
      controls_(
          new OptimizeControls("Matrices (" + matrixPatterns().join(' ') + ");;All files (*)")),
      steering_(new SteeringBar(study_, kProblemPace)),
      stream_(new StreamControls(*steering_)),
      streamPanel_(new Panel({}, stream_)) {
  boards_->addWidget(board_);
  boards_->addWidget(tensors_);
  bars_->addWidget(captioned("Replay", player_));
  bars_->addWidget(captioned("While it runs", steering_));
  layOutWithSidebar({earlierRuns_, controls_},
                    layOutColumn(new QWidget, {streamPanel_, {boards_, 1}}), bars_, kSidebarChars);
  addActions(steering_->actions());
  setLive(false);
  connect(board_, &OptimizeBoard::resultChanged, this, &OptimizeView::follow);
  connect(&study_, &JobSlot::busyChanged, this, [this](bool busy) {
    if (!busy) setLive(false);
  });
  runBar_->setReady(true);
  connect(board_, &OptimizeBoard::problemClicked, this, &OptimizeView::pickProblem);
  connect(controls_, &OptimizeControls::sourceChanged, this, [this](bool generated) {
    if (!study_.busy()) stream_->setGenerated(generated);
  });
}

StudyInfo OptimizeView::info() const {
  return {"Optimiser",
          "Races five optimisers over a stream of problems, and shows a selector learning which "
          "to choose while you change them.",
          "a matrix (.mtx, .libsvm or .csv) or the open model's layers, or generates its problems",
          matrixPatterns(),
          {}};
}

bool OptimizeView::canOpen(const OpenedFile& file) const {
  return file.study == "optimize" || file.study == "analyze" || file.isFolderOfInputs() ||
         (matrixPatterns().contains('*' + file.extension) && !file.trace && !file.layerList);
}

void OptimizeView::open(const std::vector<OpenedFile>& files) {
  if (refusesSeveral(pathsOf(files),
                     "Open one matrix or one result at a time, or a folder of matrices."))
    return;
  if (!files.empty() && !files.front().study.isEmpty()) {
    return loadResult(files.front().path, [this](const Outcome& saved) { adopt(saved); });
  }
  confirmDiscard([this, files] {
    files.empty() ? controls_->reset() : controls_->setInput(files.front().path);
    if (files.empty()) stream_->setStart({});
    study_.cancel();
    opened(pathsOf(files));
    race({});
  });
}

void OptimizeView::takeModel(const OpenModel& model) {
  if (std::exchange(takenModel_, model.model) != model.model) selected_.reset();
  controls_->setModel(model.model, model.samples);
}

void OptimizeView::selectNode(std::optional<NodeId> node) {
  selected_ = node;
  if (!following_) showSelectedNode();
}

ViewState OptimizeView::state() const try {
  OptimizeOptions options = controls_->options();
  stream_->applyTo(options);
  return {"optimize", argumentsOf(options)};
} catch (const InputError&) {
  return {};  // The controls are half filled in.
}

void OptimizeView::restoreState(const ViewState& state) {
  const auto options = options_from<OptimizeOptions>(state.arguments);
  if (!openModel().model.isEmpty()) takeModel(openModel());
  controls_->restore(state.arguments, options.stream, toText(options.input.string()));
  stream_->setStart(options);
}

bool OptimizeView::showsOpenModel() const {
  const StreamMoment& moment = board_->moment();
  return moment.isOfLayers() && !takenModel_.isEmpty() &&
         QFileInfo(inputPath(moment.result->provenance, "model")) == QFileInfo(takenModel_);
}

void OptimizeView::showSelectedNode() {
  if (!selected_ || !showsOpenModel() || !board_->moment().isStream()) return;
  const std::vector<ProblemOutcome>& problems = board_->moment().result->problems;
  const auto problem = std::ranges::find_if(problems, [&](const ProblemOutcome& each) {
    return each.layer && each.layer->node == *selected_;
  });
  if (problem == problems.end()) return;
  player_->setPlaying(false);
  player_->seek(static_cast<int>(problem - problems.begin()) + 1);
}

void OptimizeView::pickProblem(int number) {
  player_->setPlaying(false);
  player_->seek(std::max(1, number));
  const ProblemOutcome* problem = board_->moment().latest();
  if (problem == nullptr || !problem->layer || !showsOpenModel()) return;
  selected_ = problem->layer->node;
  nodeSelected(selected_);
}

void OptimizeView::adopt(const Outcome& saved) {
  const QString input = survivingInput(saved.provenance());
  if (saved.study() == "analyze") {
    controls_->setInput(input);
    tensors_->setResult(resultOf<AnalyzeResult>(saved));
    settle({}, true);
    setOutput(saved, true);
  } else {
    const auto options = resumedOptions<OptimizeOptions>("optimize", saved.provenance());
    controls_->restore(resumed_arguments("optimize", saved.provenance()), options.stream, input);
    stream_->setStart(options);
    settle({resultOf<OptimizeResult>(saved)}, true);
  }
  rest();
  showSelectedNode();
}

void OptimizeView::run() {
  const Result& last = board_->moment().result;
  race(earlierWith({last, last ? static_cast<int>(last->problems.size()) : 0}));
}

void OptimizeView::race(const std::vector<StreamMoment>& earlier) try {
  OptimizeOptions options = controls_->options();
  stream_->applyTo(options);
  const bool live = options.is_stream();
  const auto work = [options, steering = live ? steering_->begin() : nullptr](
                        const Monitor& monitor, const auto& onUpdate) {
    return runWithSnapshots(options, steering.get(), monitor, onUpdate);
  };
  boards_->setCurrentWidget(board_);
  streamPanel_->show();
  refusalsShown_ = 0;
  // A stream may be paused for any time, and must not hold up other views' jobs.
  play(live ? JobKind::Plain : JobKind::Heavy, earlier, work);
  following_ = live;
  setLive(live);
} catch (const InputError& error) {
  showFailure(this, failure_, toText(error.what()));
}

void OptimizeView::rest() {
  following_ = false;
  PlayedView::rest();
  boards_->setCurrentIndex(hasOutput() && output()->study() == "analyze" ? 1 : 0);
  streamPanel_->setVisible(boards_->currentWidget() == board_);
}

void OptimizeView::follow() {
  const Result result = board_->moment().result;
  if (!result) return;
  stream_->setGenerated(result->provenance.options.contains("stream"));
  if (!following_) return;
  following_ = !result->finished;
  if (!board_->moment().isStream()) return;
  player_->seek(static_cast<int>(result->problems.size()));
  result->finished ? showSelectedNode() : stream_->follow(result.get());
  if (std::exchange(refusalsShown_, result->refusals.size()) == result->refusals.size()) return;
  showFailure(this, "The change was not made.", toText(result->refusals.back()));
}

void OptimizeView::setLive(bool live) {
  bars_->setCurrentIndex(live ? 1 : 0);
  for (QAction* action : steering_->actions()) action->setVisible(live);
  for (QAction* action : player_->actions()) action->setVisible(!live);
  if (live) player_->setPlaying(false);
  if (!live) stream_->follow(nullptr);
}

std::pair<int, int> OptimizeView::extentOf(const Result& result) const {
  if (!StreamMoment{result}.isStream())
    return {OptimizeBoard::kRaceSteps, OptimizeBoard::kRaceSteps};
  return {result->problems.size(), result->planned_problems};
}

}  // namespace assay::gui
