#include "gui/views/precision/plan_maker.h"

#include "assay/runtimes/runtime_identity.h"
#include "experiments/studies/precision/runtime_choice.h"

namespace assay::gui {
namespace {

constexpr double kAnalysisShare = 0.55;  // Of the progress bar, where there is an analysis.

}  // namespace

std::string DefaultRuntime::find(const Monitor& monitor) {
  monitor.report("Looking for " + runtime_title({kUsualRuntime}), 0);
  const std::scoped_lock lock(mutex_);
  if (found_.empty()) {
    found_ = is_runtime_installed(kUsualRuntime, monitor) ? kUsualRuntime : RuntimeIdentity().name;
  }
  return found_;
}

PrecisionScene PlanMaker::plan(const PrecisionOptions& options, const Monitor& monitor,
                               const Watcher& onGrowth) {
  const std::scoped_lock lock(mutex_);
  const bool kept = session_ && session_->serves(options);
  if (!kept) {
    session_.reset();
    session_ = std::make_unique<PrecisionSession>(
        options, monitor.part(0, kAnalysisShare), [&](const PrecisionResult& result) {
          laidOut_ = PrecisionScene::ofResult(result, options);
          if (onGrowth) onGrowth(laidOut_);
        });
  }
  const auto onUpdate = [&](const PrecisionResult& result) {
    if (onGrowth && !result.finished) onGrowth(laidOut_.withResult(result, options));
  };
  laidOut_ = laidOut_.withResult(
      session_->select(options, monitor.part(kept ? 0 : kAnalysisShare, 1), onUpdate), options);
  return laidOut_;
}

}  // namespace assay::gui
