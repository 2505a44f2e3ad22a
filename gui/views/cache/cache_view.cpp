#include "gui/views/cache/cache_view.h"

#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"

namespace assay::gui {
namespace {

constexpr size_t kMostEarlierRuns = 4;

}  // namespace

CacheView::CacheView(JobRunner& jobs)
    : PlayedView(jobs, "cache", "The trace cannot be replayed.", kMostEarlierRuns) {
  layOutWithSidebar({controls_, earlierRuns_}, board_, captioned("Replay", player_));
  runBar_->setReady(controls_->ready());
  connect(controls_, &CacheControls::traceChosen, this,
          [this](const QString& path) { load(path, {}, {}); });
  connect(controls_, &CacheControls::modelChosen, this,
          [this](const QString& path) { load({}, path, {}); });
  connect(controls_, &CacheControls::readyChanged, runBar_, &RunBar::setReady);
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

void CacheView::load(const QString& trace, const QString& model, const QString& result) {
  loading_.start([=] { return CacheInputs::read(trace, model, result); },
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
