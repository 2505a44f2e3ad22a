#include "gui/views/cache/cache_view.h"

#include <QAction>
#include <QFileInfo>
#include <nlohmann/json.hpp>

#include "experiments/studies/cache/cache_file.h"
#include "experiments/studies/cache/cache_table.h"
#include "experiments/studies/command_line.h"
#include "gui/figures/figure_text.h"
#include "gui/views/board_parts.h"
#include "gui/views/cache/cache_board.h"
#include "gui/views/cache/cache_controls.h"
#include "gui/views/dialogs.h"
#include "gui/views/earlier_runs.h"
#include "gui/views/player.h"
#include "gui/views/run_bar.h"

namespace assay::gui {
namespace {

constexpr size_t kMostEarlierRuns = 4;  // With more, no curve could be followed.

/// How far a result can be played: while skeletons are being built, as far as they have come.
int playableCheckpoints(const CacheResult& result) {
  if (result.finished) return static_cast<int>(result.trace.checkpoints.size());
  for (const CacheRun& run : result.runs) {
    if (run.skeletons) return static_cast<int>(run.skeletons->bytes_over_time.size());
  }
  return 0;
}

}  // namespace

CacheView::CacheView(JobRunner& jobs)
    : StudyView(jobs),
      loading_(jobs),
      study_(jobs),
      controls_(new CacheControls),
      earlierRuns_(new EarlierRuns),
      runBar_(new RunBar(study_, "Run")),
      player_(new Player(jobs)),
      board_(new CacheBoard) {
  layOutPlayedView(*this, {controls_, earlierRuns_}, runBar_, player_, board_);
  addActions({runBar_->runAction(), runBar_->cancelAction()});
  addActions(player_->actions());
  runBar_->setReady(controls_->ready());

  connect(controls_, &CacheControls::traceChosen, this,
          [this](const QString& path) { load(path, {}, {}); });
  connect(controls_, &CacheControls::modelChosen, this,
          [this](const QString& path) { load({}, path, {}); });
  connect(controls_, &CacheControls::readyChanged, runBar_, &RunBar::setReady);
  connect(runBar_->runAction(), &QAction::triggered, this, &CacheView::run);
  connect(player_, &Player::moved, this, [this] { board_->setPlayed(player_->position()); });
  connect(earlierRuns_, &EarlierRuns::clearRequested, this, [this] {
    settled_.earlier.clear();
    present(settled_);
  });

  watchLoading(loading_);
  connect(&study_, &JobSlot::busyChanged, controls_, &QWidget::setDisabled);
  connect(&study_, &JobSlot::busyChanged, earlierRuns_, &QWidget::setDisabled);
  connect(&study_, &JobSlot::cancelled, this, &CacheView::rest);
  connect(&study_, &JobSlot::failed, this, [this](const QString& cause) {
    rest();
    showFailure(this, "The trace cannot be replayed.", cause);
  });
}

StudyInfo CacheView::info() const {
  return {"Cache",
          "Replays a trace of request shapes through the skeleton cache, to find the eviction "
          "policy, capacity and buckets that save the most compiling.",
          "a trace (.csv), and if you like a model (.onnx)",
          {"*.csv", "*.tsv", "*.onnx"},
          {"traces/drifting.csv"}};
}

bool CacheView::canOpen(const OpenedFile& file) const {
  return file.trace || file.extension == ".onnx" || file.study == "cache";
}

void CacheView::open(const std::vector<OpenedFile>& files) {
  QString trace;
  QString model;
  QString result;
  for (const OpenedFile& file : files) {
    QString& path = file.trace ? trace : file.study.isEmpty() ? model : result;
    if (!path.isEmpty()) {
      showFailure(this, "Open one trace, one model and one result at a time.",
                  path + '\n' + file.path);
      return;
    }
    path = file.path;
  }
  load(trace, model, result);
}

void CacheView::load(const QString& trace, const QString& model, const QString& result) {
  loading_.start(
      JobKind::Plain, [=](JobLink& /*link*/) { return CacheInputs::read(trace, model, result); },
      [this, files = QStringList{result, trace, model}](const CacheInputs& inputs) {
        const auto proceed = [this, files, inputs] {
          opened(files);
          adopt(inputs);
        };
        inputs.trace || inputs.result ? confirmDiscard(proceed) : proceed();
      });
}

void CacheView::adopt(const CacheInputs& inputs) {
  controls_->adopt(inputs);
  if (!inputs.trace && !inputs.result) return;
  study_.cancel();
  settle({inputs.result}, true);
  inputs.result ? rest() : run();
}

// The last result is not asked about: it stays on screen, among the earlier runs.
void CacheView::run() {
  std::vector<CacheMoment> earlier = settled_.earlier;
  if (settled_.result) earlier.push_back(board_->moment());
  if (earlier.size() > kMostEarlierRuns) earlier.erase(earlier.begin());
  present({nullptr, earlier});

  const CacheOptions options = controls_->options();
  const auto play = [this](const Scene& scene) {
    const bool first = board_->moment().result == nullptr;
    present(scene);
    if (first) player_->setPlaying(true);
  };
  study_.start(
      options.model.empty() ? JobKind::Heavy : JobKind::Timed,
      [options, earlier, play](JobLink& link) {
        const auto onUpdate = [&](const CacheResult& result) {
          if (result.finished) return;
          const Scene scene{std::make_shared<const CacheResult>(result), earlier};
          link.postLatest([play, scene] { play(scene); });
        };
        return std::make_shared<const CacheResult>(run_cache(options, link.monitor(), onUpdate));
      },
      [this, earlier](std::shared_ptr<const CacheResult> result) {
        settle({std::move(result), earlier}, false);
      });
}

void CacheView::present(const Scene& scene) {
  const CacheResult* result = scene.result.get();
  player_->setExtent(result != nullptr ? playableCheckpoints(*result) : 0,
                     result != nullptr ? static_cast<int>(result->trace.checkpoints.size()) : 0);
  board_->setResult(scene.result, scene.earlier, player_->position());
  QStringList names;
  for (const CacheMoment& run : scene.earlier) {
    names << toText(run.result->trace.name) + ", " + entriesText(run.capacity);
  }
  earlierRuns_->setRuns(names);
}

void CacheView::settle(const Scene& scene, bool saved) {
  settled_ = scene;
  present(scene);
  if (const auto result = scene.result) {
    setOutput({QFileInfo(toText(result->trace.name)).completeBaseName() + "-cache",
               [result] { return to_json(*result); }, [result] { return to_table(*result); },
               toText(command_line("cache", result->provenance))},
              saved);
  } else {
    clearOutput();
  }
}

void CacheView::rest() {
  present({});
  present(settled_);
  player_->setPlaying(false);
  player_->seek(std::numeric_limits<int>::max());
}

}  // namespace assay::gui
