#include "gui/views/optimize/optimize_view.h"

#include <QAction>
#include <QElapsedTimer>
#include <QFileInfo>
#include <QStackedWidget>
#include <algorithm>
#include <nlohmann/json.hpp>

#include "experiments/studies/analyze/analyze_file.h"
#include "experiments/studies/command_line.h"
#include "experiments/studies/optimize/optimize_file.h"
#include "gui/views/board_parts.h"
#include "gui/views/dialogs.h"
#include "gui/views/earlier_runs.h"
#include "gui/views/optimize/optimize_board.h"
#include "gui/views/optimize/optimize_controls.h"
#include "gui/views/optimize/optimize_text.h"
#include "gui/views/optimize/tensor_board.h"
#include "gui/views/player.h"
#include "gui/views/run_bar.h"

namespace assay::gui {
namespace {

constexpr size_t kMostEarlierStreams = 3;  // With more, no curve could be followed.

QStringList matrixPatterns() {
  return {"*.mtx", "*.libsvm", "*.svm", "*.csv", "*.tsv", "*.npy", "*.npz"};
}

/// The one matrix or model that a result was made from. Null if there are several, or none.
const InputFile* onlyInput(const Provenance& provenance) {
  const auto isData = [](const InputFile& file) {
    return file.role != "rhs" && file.role != "history";
  };
  if (std::ranges::count_if(provenance.inputs, isData) != 1) return nullptr;
  return &*std::ranges::find_if(provenance.inputs, isData);
}

/// Empty unless it is a matrix that is still there. Reads the disk.
QString survivingInput(const Provenance& provenance) {
  const InputFile* input = onlyInput(provenance);
  if (input == nullptr || input->role == "model") return {};
  return QFileInfo(toText(input->path)).isFile() ? toText(input->path) : QString();
}

QString outputName(const Provenance& provenance, const QString& study) {
  const InputFile* input = onlyInput(provenance);
  return (input != nullptr ? QFileInfo(toText(input->path)).completeBaseName() : "stream") + '-' +
         study;
}

}  // namespace

OptimizeView::OptimizeView(JobRunner& jobs)
    : StudyView(jobs),
      loading_(jobs),
      study_(jobs),
      controls_(
          new OptimizeControls("Matrices (" + matrixPatterns().join(' ') + ");;All files (*)")),
      earlierRuns_(new EarlierRuns),
      runBar_(new RunBar(study_, "Run")),
      player_(new Player(jobs)),
      board_(new OptimizeBoard),
      tensors_(new TensorBoard),
      boards_(new QStackedWidget) {
  boards_->addWidget(board_);
  boards_->addWidget(tensors_);
  layOutPlayedView(*this, {earlierRuns_, controls_}, runBar_, player_, boards_);
  addActions({runBar_->runAction(), runBar_->cancelAction()});
  addActions(player_->actions());
  runBar_->setReady(true);

  connect(runBar_->runAction(), &QAction::triggered, this, &OptimizeView::runAgain);
  connect(player_, &Player::moved, this, [this] { board_->setPosition(player_->position()); });
  connect(board_, &OptimizeBoard::problemClicked, this, [this](int number) {
    player_->setPlaying(false);
    player_->seek(std::max(1, number));
  });
  connect(earlierRuns_, &EarlierRuns::clearRequested, this, [this] {
    settled_.earlier.clear();
    present(settled_);
  });
  connectJobs();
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
  if (files.size() > 1) {
    showFailure(this, "Open one matrix or one result at a time, or a folder of matrices.",
                files[0].path + '\n' + files[1].path);
  } else if (!files.empty() && !files.front().study.isEmpty()) {
    load(files.front());
  } else {
    confirmDiscard([this, files] {
      files.empty() ? controls_->reset() : controls_->setInput(files.front().path);
      study_.cancel();
      opened(pathsOf(files));
      run({});
    });
  }
}

void OptimizeView::connectJobs() {
  watchLoading(loading_);
  connect(&study_, &JobSlot::busyChanged, controls_, &QWidget::setDisabled);
  connect(&study_, &JobSlot::busyChanged, earlierRuns_, &QWidget::setDisabled);
  connect(&study_, &JobSlot::cancelled, this, &OptimizeView::rest);
  connect(&study_, &JobSlot::failed, this, [this](const QString& cause) {
    rest();
    showFailure(this, "The optimisers cannot be run.", cause);
  });
}

void OptimizeView::load(const OpenedFile& saved) {
  loading_.start(
      JobKind::Plain,
      [saved](JobLink& /*link*/) {
        Scene scene;
        const std::filesystem::path path = toPath(saved.path);
        if (saved.study == "analyze") {
          scene.analysis = std::make_shared<const AnalyzeResult>(load_analyze_result(path));
        } else {
          scene.result = std::make_shared<const OptimizeResult>(load_optimize_result(path));
        }
        return std::pair(scene, survivingInput(scene.result ? scene.result->provenance
                                                            : scene.analysis->provenance));
      },
      [this, saved](const std::pair<Scene, QString>& loaded) {
        confirmDiscard([this, saved, loaded] {
          study_.cancel();
          loaded.first.result ? controls_->restore(*loaded.first.result, loaded.second)
                              : controls_->setInput(loaded.second);
          settle(loaded.first, true);
          rest();
          opened({saved.path});
        });
      });
}

// The last result is not asked about: it stays on screen, among the earlier runs.
void OptimizeView::runAgain() {
  std::vector<StreamMoment> earlier = settled_.earlier;
  if (const auto& last = settled_.result) {
    earlier.push_back({last, static_cast<int>(last->problems.size())});
  }
  if (earlier.size() > kMostEarlierStreams) earlier.erase(earlier.begin());
  run(earlier);
}

void OptimizeView::run(const std::vector<StreamMoment>& earlier) {
  present({nullptr, earlier});
  const auto play = [this](const Scene& scene) {
    const bool first = board_->moment().result == nullptr;
    present(scene);
    if (first) player_->setPlaying(true);
  };
  study_.start(
      JobKind::Heavy,
      [options = controls_->options(), earlier, play](JobLink& link) {
        QElapsedTimer sinceSnapshot;
        const auto onUpdate = [&](const OptimizeResult& result) {
          // A snapshot copies every problem so far, so a longer stream sends them less often.
          const int64_t pauseMs = std::ssize(result.problems);
          if (result.finished || (sinceSnapshot.isValid() && sinceSnapshot.elapsed() < pauseMs)) {
            return;
          }
          const Scene scene{std::make_shared<const OptimizeResult>(result), earlier};
          link.postLatest([play, scene] { play(scene); });
          sinceSnapshot.start();
        };
        return std::make_shared<const OptimizeResult>(
            run_optimize(options, link.monitor(), onUpdate));
      },
      [this, earlier, play](std::shared_ptr<const OptimizeResult> result) {
        const Scene scene{std::move(result), earlier};
        play(scene);
        settle(scene, false);
      });
}

void OptimizeView::present(const Scene& scene) {
  if (!scene.result) {
    player_->setExtent(0, 0);
  } else if (StreamMoment{scene.result}.isStream()) {
    player_->setExtent(static_cast<int>(scene.result->problems.size()),
                       static_cast<int>(scene.result->planned_problems));
  } else {
    player_->setExtent(OptimizeBoard::kRaceSteps, OptimizeBoard::kRaceSteps);
  }
  board_->setResult(scene.result, scene.earlier, player_->position());
  if (scene.analysis) tensors_->setResult(scene.analysis);
  boards_->setCurrentWidget(scene.analysis ? static_cast<QWidget*>(tensors_) : board_);
  QStringList names;
  for (const StreamMoment& run : scene.earlier) names << runText(*run.result);
  earlierRuns_->setRuns(names);
}

void OptimizeView::settle(const Scene& scene, bool saved) {
  settled_ = scene;
  present(scene);
  const auto offer = [&](const auto& result, const char* study) {
    setOutput(
        {outputName(result->provenance, study), [result] { return to_json(*result); },
         [result] { return to_table(*result); }, toText(command_line(study, result->provenance))},
        saved);
  };
  scene.result ? offer(scene.result, "optimize") : offer(scene.analysis, "analyze");
}

void OptimizeView::rest() {
  present({});
  present(settled_);
  player_->setPlaying(false);
  player_->seek(std::numeric_limits<int>::max());
}

}  // namespace assay::gui
