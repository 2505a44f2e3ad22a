#include "assay/precision/plan_timer.h"

#include <algorithm>

namespace assay {
namespace {

// Enough for a median and quartiles; more than the most adds nothing.
constexpr int kFewestTurns = 7;
constexpr int kMostTurns = 400;
// A run this long warms its own caches in a negligible share of its time.
constexpr double kSelfWarmingMs = 20;

void add_to_turn(std::vector<double>& turns_ms, size_t turn, double ms) {
  turns_ms.resize(turn + 1);
  turns_ms[turn] += ms;
}

}  // namespace

// NOLINTNEXTLINE(modernize-pass-by-value): targets are passed by reference throughout.
PlanTimer::PlanTimer(SkeletonCompiler compiler, std::vector<Route> routes, const Target& target)
    : compiler_(std::move(compiler)), routes_(std::move(routes)), target_(target) {}

void PlanTimer::take_turns(std::span<const CompileOptions> plans, double duration_ms,
                           const Monitor& monitor, const TimedRun& run) const {
  std::vector<Skeleton> skeletons;  // By plan, then by route.
  skeletons.reserve(plans.size() * routes_.size());
  for (CompileOptions plan : plans) {
    plan.target = target_;
    for (const Route& route : routes_) {
      monitor.check();
      skeletons.push_back(compiler_.compile(layouts_of(route.inputs), plan));
    }
  }
  std::vector<std::vector<Tensor>> outputs(routes_.size());
  for (size_t route = 0; route < routes_.size(); ++route)
    outputs[route] = skeletons[route].make_outputs();
  bool needs_warming = true;
  const Stopwatch total;
  for (int turn = 0; turn < kFewestTurns || (turn < kMostTurns && total.elapsed_ms() < duration_ms);
       ++turn) {
    double shortest_ms = kSelfWarmingMs;
    for (size_t index = 0; index < skeletons.size(); ++index) {
      monitor.check();
      const size_t route = index % routes_.size();
      if (needs_warming) skeletons[index].run_into(routes_[route].inputs, outputs[route]);
      const Stopwatch stopwatch;
      run(index / routes_.size(), turn, routes_[route], skeletons[index], outputs[route]);
      shortest_ms = std::min(shortest_ms, stopwatch.elapsed_ms());
    }
    needs_warming = shortest_ms < kSelfWarmingMs;
  }
}

SpeedComparison PlanTimer::compare(const Plan& plan, const Plan& baseline, double duration_ms,
                                   const Monitor& monitor) const {
  std::vector<CompileOptions> plans(baseline == plan ? 1 : 2);
  plans.back().plan = baseline;
  plans.front().plan = plan;
  std::vector<std::vector<double>> runs_ms(plans.size());
  take_turns(plans, duration_ms, monitor,
             [&](size_t index, size_t turn, const Route& route, const Skeleton& skeleton,
                 std::span<Tensor> outputs) {
               const Stopwatch stopwatch;
               skeleton.run_into(route.inputs, outputs);
               const double ms = stopwatch.elapsed_ms();
               add_to_turn(runs_ms[index], turn, route.share * ms);
             });
  std::vector<double> ratios(runs_ms.front().size());
  std::ranges::transform(runs_ms.back(), runs_ms.front(), ratios.begin(), std::divides<>());
  const auto [speedup, noise] = Timing::of(ratios);
  return {Timing::of(runs_ms.front()), Timing::of(runs_ms.back()), speedup, noise};
}

std::vector<std::map<NodeId, Timing>> PlanTimer::time_nodes(std::span<const CompileOptions> plans,
                                                            double duration_ms,
                                                            const Monitor& monitor) const {
  std::vector<std::map<NodeId, std::vector<double>>> runs_ms(plans.size());
  take_turns(plans, duration_ms, monitor,
             [&](size_t plan, size_t turn, const Route& route, const Skeleton& skeleton,
                 std::span<Tensor> outputs) {
               for (const auto& [node, ms] : skeleton.profile(route.inputs, outputs)) {
                 add_to_turn(runs_ms[plan][node], turn, route.share * ms);
               }
             });
  std::vector<std::map<NodeId, Timing>> timings(plans.size());
  for (size_t plan = 0; plan < plans.size(); ++plan) {
    for (const auto& [node, runs] : runs_ms[plan]) timings[plan][node] = Timing::of(runs);
  }
  return timings;
}

}  // namespace assay
