#include "gui/views/cache/cache_view.h"

#include <QApplication>
#include <QClipboard>

#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"

namespace assay::gui {
namespace {

constexpr size_t kMostEarlierRuns = 4;

}  // namespace

CacheView::CacheView(JobRunner& jobs)
    : PlayedView(jobs, "cache", "The trace cannot be replayed.", kMostEarlierRuns),
      readingModel_(jobs) {
  layOutWithSidebar({controls_, earlierRuns_}, board_, captioned("Replay", player_));
  runBar_->setReady(controls_->ready());
  connect(controls_, &CacheControls::traceChosen, this,
          [this](const QString& path) { load(path, {}, {}); });
  connect(controls_, &CacheControls::modelChosen, this,
          [this](const QString& path) { load({}, path, {}); });
  const auto followReadiness = [this] {
    runBar_->setReady(controls_->ready() && !readingModel_.busy());
  };
  connect(controls_, &CacheControls::readyChanged, this, followReadiness);
  connect(&readingModel_, &JobSlot::busyChanged, this, followReadiness);

  copySetting_->setEnabled(false);
  connect(this, &StudyView::outputChanged, this, [this] {
    copySetting_->setEnabled(hasOutput() && output()->as<CacheResult>().advice.has_value());
  });
  connect(copySetting_, &QAction::triggered, this, [this] {
    QApplication::clipboard()->setText(toText(output()->as<CacheResult>().setting()));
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
  QStringList traces;
  QStringList models;
  QStringList results;
  for (const OpenedFile& file : files)
    (file.trace ? traces : file.study.isEmpty() ? models : results) << file.path;
  for (const QStringList& paths : {traces, models, results}) {
    if (refusesSeveral(paths, "Open one trace, one model and one result at a time.")) return;
  }
  load(traces.value(0), models.value(0), results.value(0));
}

void CacheView::takeModel(const OpenModel& model) {
  // Taking it again would undo what the user has chosen for its dimensions.
  if (model.model == firstWord(controls_->settings(), "model")) return;
  readingModel_.cancel();
  offered_ = model.model;
  CacheInputs inputs;
  inputs.model = ModelFile{offered_};
  controls_->adopt(inputs);
  if (isVisible()) readOfferedModel();
}

// Reading a large model takes seconds and much memory, which a tab that nobody looks at should not.
void CacheView::showEvent(QShowEvent* /*event*/) { readOfferedModel(); }

void CacheView::readOfferedModel() {
  if (offered_.isEmpty() || readingModel_.busy()) return;
  readingModel_.start([path = offered_] { return ModelFile::readOffered(path); },
                      [this](const ModelFile& model) {
                        offered_.clear();
                        // The user may have chosen none meanwhile.
                        if (model.path != firstWord(controls_->settings(), "model")) return;
                        CacheInputs inputs;
                        inputs.model = model;
                        controls_->adopt(inputs);
                      });
}

void CacheView::restoreState(const ViewState& state) {
  loading_.start([settings = state.arguments] { return CacheInputs::read(settings); },
                 [this](const CacheInputs& inputs) { controls_->adopt(inputs); });
}

void CacheView::load(const QString& trace, const QString& model, const QString& result) {
  const auto read = [trace, model, result, offered = offered_] {
    CacheInputs inputs = CacheInputs::read(trace, model, result);
    // A trace is replayed at once, so it cannot wait for the view to read the model.
    if (!inputs.model && !inputs.result && !offered.isEmpty())
      inputs.model = ModelFile::readOffered(offered);
    return inputs;
  };
  loading_.start(read,
                 [this, files = QStringList{result, trace, model}](const CacheInputs& inputs) {
                   const auto proceed = [this, files, inputs] {
                     opened(files);
                     adopt(inputs);
                     const bool chosen = inputs.result || !files.back().isEmpty();
                     if (chosen && inputs.model) announceModel(inputs.model->path);
                   };
                   inputs.trace || inputs.result ? confirmDiscard(proceed) : proceed();
                 });
}

void CacheView::adopt(const CacheInputs& inputs) {
  if (inputs.model || inputs.result) {
    readingModel_.cancel();
    offered_.clear();
  }
  controls_->adopt(inputs);
  if (!inputs.trace && !inputs.result) return;
  study_.cancel();
  settle({inputs.result}, true);
  rest();
  if (!inputs.result) run();
}

void CacheView::run() try {
  const CacheOptions options = controls_->options();
  play(options.model.empty() ? JobKind::Heavy : JobKind::Timed, earlierWith(board_->moment()),
       [options](const Monitor& monitor, const auto& onUpdate) {
         return run_cache(options, monitor, onUpdate);
       });
} catch (const InputError& error) {
  showFailure(this, failure_, toText(error.what()));
}

std::pair<int, int> CacheView::extentOf(const Result& result) const {
  const size_t total = result->trace.checkpoints.size();
  return {result->finished ? total : 0, total};
}

QString CacheView::nameOf(const CacheMoment& run) const {
  return toText(run.result->trace.name) + ", " + capacityText(*run.result, run.capacity);
}

}  // namespace assay::gui
