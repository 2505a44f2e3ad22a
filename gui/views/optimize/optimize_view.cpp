#include "gui/views/optimize/optimize_view.h"

#include <QElapsedTimer>
#include <QFileInfo>

#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"

namespace assay::gui {
namespace {

constexpr size_t kMostEarlierStreams = 3;

QStringList matrixPatterns() {
  return {"*.mtx", "*.libsvm", "*.svm", "*.csv", "*.tsv", "*.npy", "*.npz"};
}

// The one matrix that a result was made from. Empty if there were several or none, or it has gone.
QString survivingInput(const Provenance& provenance) {
  QStringList paths;
  for (const InputFile& file : provenance.inputs) {
    if (file.role != "rhs" && file.role != "history" && file.role != "model")
      paths << toText(file.path);
  }
  return paths.size() == 1 && QFileInfo(paths.front()).isFile() ? paths.front() : QString();
}

}  // namespace

OptimizeView::OptimizeView(JobRunner& jobs)
    : PlayedView(jobs, "optimize", "The optimisers cannot be run.", kMostEarlierStreams),
      controls_(
          new OptimizeControls("Matrices (" + matrixPatterns().join(' ') + ");;All files (*)")) {
  boards_->addWidget(board_);
  boards_->addWidget(tensors_);
  layOutWithSidebar({earlierRuns_, controls_}, boards_, captioned("Replay", player_));
  runBar_->setReady(true);
  connect(board_, &OptimizeBoard::problemClicked, this, [this](int number) {
    player_->setPlaying(false);
    player_->seek(std::max(1, number));
  });
}

StudyInfo OptimizeView::info() const {
  return {"Optimiser",
          "Races five optimisers over a stream of problems, and shows a selector learning which "
          "to choose as the problems change.",
          "a matrix (.mtx, .libsvm or .csv), or generates its problems",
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
    study_.cancel();
    opened(pathsOf(files));
    race({});
  });
}

void OptimizeView::adopt(const Outcome& saved) {
  const QString input = survivingInput(saved.provenance());
  if (saved.study() == "analyze") {
    controls_->setInput(input);
    tensors_->setResult(resultOf<AnalyzeResult>(saved));
    settle({}, true);
    setOutput(saved, true);
  } else {
    controls_->restore(saved.provenance(), input);
    settle({resultOf<OptimizeResult>(saved)}, true);
  }
  rest();
}

void OptimizeView::run() {
  const Result& last = board_->moment().result;
  race(earlierWith({last, last ? static_cast<int>(last->problems.size()) : 0}));
}

void OptimizeView::race(const std::vector<StreamMoment>& earlier) try {
  const auto work = [options = controls_->options()](const Monitor& monitor, const auto& onUpdate) {
    QElapsedTimer sinceSnapshot;
    return run_optimize(options, monitor, [&](const OptimizeResult& result) {
      // A snapshot copies every problem so far, so a longer stream sends them less often.
      if (sinceSnapshot.isValid() && sinceSnapshot.elapsed() < std::ssize(result.problems)) return;
      onUpdate(result);
      sinceSnapshot.start();
    });
  };
  boards_->setCurrentWidget(board_);
  play(JobKind::Heavy, earlier, work);
} catch (const InputError& error) {
  showFailure(this, failure_, toText(error.what()));
}

void OptimizeView::rest() {
  PlayedView::rest();
  boards_->setCurrentIndex(hasOutput() && output()->study() == "analyze" ? 1 : 0);
}

std::pair<int, int> OptimizeView::extentOf(const Result& result) const {
  if (!StreamMoment{result}.isStream())
    return {OptimizeBoard::kRaceSteps, OptimizeBoard::kRaceSteps};
  return {result->problems.size(), result->planned_problems};
}

}  // namespace assay::gui
