#pragma once

#include <map>
#include <span>
#include <vector>

#include "assay/core/monitor.h"
#include "assay/core/timing.h"
#include "assay/precision/routes.h"

namespace assay {

struct SpeedComparison {
  Timing plan;
  Timing baseline;
  /// The median over turns of the baseline's time over the plan's. Unlike the ratio of the two
  /// medians, it holds in a short run during which the machine changes speed.
  double paired_speedup = 1;
  double paired_noise = 0;
};

/// Times plans of one model on one sample of each route, weighted by the route's share. Plans take
/// turns, so that noise hits them alike, and each turn is warmed by a run that does not count.
class PlanTimer {
 public:
  PlanTimer(SkeletonCompiler compiler, std::vector<Route> routes, const Target& target);

  const std::vector<Route>& routes() const { return routes_; }

  /// Times two plans from inputs to outputs. It takes about `duration_ms`, or a few turns.
  SpeedComparison compare(const Plan& plan, const Plan& baseline, double duration_ms,
                          const Monitor& monitor) const;

  /// Each node's time under each plan, with caches as they are inside the running model. The plans'
  /// targets are ignored.
  std::vector<std::map<NodeId, Timing>> time_nodes(std::span<const CompileOptions> plans,
                                                   double duration_ms,
                                                   const Monitor& monitor) const;

 private:
  using TimedRun = std::function<void(size_t plan, size_t turn, const Route&, const Skeleton&,
                                      std::span<Tensor> outputs)>;

  void take_turns(std::span<const CompileOptions> plans, double duration_ms, const Monitor& monitor,
                  const TimedRun& run) const;

  SkeletonCompiler compiler_;
  std::vector<Route> routes_;
  Target target_;
};

}  // namespace assay
