#include "assay/precision/plan_timer.h"

#include <algorithm>

namespace assay {
namespace {

// Enough for a median and quartiles; more than the most adds nothing.
constexpr int kFewestTurns = 7;
constexpr int kMostTurns = 400;
// A run this long warms its own caches in a negligible share of its time.
constexpr double kSelfWarmingMs = 20;

}  // namespace

PlanTimer::PlanTimer(SkeletonCompiler compiler, std::vector<Tensor> inputs, const Target& target)
    : compiler_(std::move(compiler)), inputs_(std::move(inputs)), target_(target) {}

void PlanTimer::take_turns(std::span<const Plan> plans, double duration_ms, const Monitor& monitor,
                           const TimedRun& run) const {
  std::vector<Skeleton> skeletons;
  for (const Plan& plan : plans) {
    monitor.check();
    skeletons.push_back(compiler_.compile(layouts_of(inputs_), {target_, plan}));
  }
  std::vector<Tensor> outputs = skeletons.front().make_outputs();
  bool needs_warming = true;
  const Stopwatch total;
  for (int turn = 0; turn < kFewestTurns || (turn < kMostTurns && total.elapsed_ms() < duration_ms);
       ++turn) {
    double shortest_ms = kSelfWarmingMs;
    for (size_t plan = 0; plan < skeletons.size(); ++plan) {
      monitor.check();
      if (needs_warming) skeletons[plan].run_into(inputs_, outputs);
      const Stopwatch stopwatch;
      run(plan, skeletons[plan], outputs);
      shortest_ms = std::min(shortest_ms, stopwatch.elapsed_ms());
    }
    needs_warming = shortest_ms < kSelfWarmingMs;
  }
}

SpeedComparison PlanTimer::compare(const Plan& plan, const Plan& baseline, double duration_ms,
                                   const Monitor& monitor) const {
  std::vector<Plan> plans{plan};
  if (baseline != plan) plans.push_back(baseline);
  std::vector<std::vector<double>> runs_ms(plans.size());
  take_turns(plans, duration_ms, monitor,
             [&](size_t index, const Skeleton& skeleton, std::span<Tensor> outputs) {
               const Stopwatch stopwatch;
               skeleton.run_into(inputs_, outputs);
               runs_ms[index].push_back(stopwatch.elapsed_ms());
             });
  std::vector<double> ratios(runs_ms.front().size());
  std::ranges::transform(runs_ms.back(), runs_ms.front(), ratios.begin(), std::divides<>());
  const auto [speedup, noise] = Timing::of(ratios);
  return {Timing::of(runs_ms.front()), Timing::of(runs_ms.back()), speedup, noise};
}

std::vector<std::map<NodeId, Timing>> PlanTimer::time_nodes(std::span<const Plan> plans,
                                                            double duration_ms,
                                                            const Monitor& monitor) const {
  std::vector<std::map<NodeId, std::vector<double>>> runs_ms(plans.size());
  take_turns(plans, duration_ms, monitor,
             [&](size_t plan, const Skeleton& skeleton, std::span<Tensor> outputs) {
               for (const auto& [node, ms] : skeleton.profile(inputs_, outputs)) {
                 runs_ms[plan][node].push_back(ms);
               }
             });
  std::vector<std::map<NodeId, Timing>> timings(plans.size());
  for (size_t plan = 0; plan < plans.size(); ++plan) {
    for (const auto& [node, runs] : runs_ms[plan]) timings[plan][node] = Timing::of(runs);
  }
  return timings;
}

}  // namespace assay
