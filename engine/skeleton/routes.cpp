#include "engine/skeleton/routes.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "assay/skeleton/dynamic_skeleton.h"

namespace assay {
namespace {

// Every timing goes through all the routes, and n branches in a row make 2ⁿ of them.
constexpr size_t kMostPlainRoutes = 8;
constexpr size_t kRouteSkeletons = 4;

bool have_same_layers(const std::map<NodeId, NodeWork>& a, const std::map<NodeId, NodeWork>& b) {
  return std::ranges::equal(
      a, b, [](const auto& one, const auto& other) { return one.first == other.first; });
}

bool is_full(const Sample& sample) {
  return std::ranges::none_of(sample.layouts,
                              [](const Layout& layout) { return layout.size() == 0; });
}

std::vector<const Sample*> typical_first(std::span<const Sample> samples) {
  std::vector<const Sample*> order;
  for (const Sample& sample : samples) order.push_back(&sample);
  std::ranges::stable_partition(order, &Sample::is_typical);
  return order;
}

struct PhaseTally {
  double runs = 0;
  double samples = 0;
  bool is_settled = false;  // No other sample could take another route.
};

}  // namespace

const Sample& first_full_sample(std::span<const Sample> samples) {
  const std::vector<const Sample*> order = typical_first(samples);
  const auto full = std::ranges::find_if(order, [](const Sample* one) { return is_full(*one); });
  return full == order.end() ? *order.front() : **full;
}

std::vector<Route> find_routes(const SkeletonCompiler& compiler, std::span<const Sample> samples,
                               const Target& target, const Monitor& monitor) {
  if (samples.empty()) refuse("there are no samples");
  const bool has_branches = std::ranges::any_of(
      compiler.graph().nodes, [](const Node& node) { return !node.subgraphs.empty(); });
  DynamicSkeleton<> skeletons(kRouteSkeletons, model_builder(compiler, {target}));
  std::vector<Route> routes;
  std::set<NodeId> reached;
  std::map<Phase, PhaseTally> phases;
  for (const Sample* next : typical_first(samples)) {
    const Sample& sample = *next;
    PhaseTally& phase = phases[sample.phase];
    if (phase.is_settled) continue;
    monitor.check();
    Route route{sample.inputs(), {}, 1, sample.phase};
    const std::span<const Tensor> inputs = route.inputs;
    RunWork work =
        located_at(sample.origin, [&] { return skeletons.skeleton_for(inputs)->work(inputs); });
    route.layers = std::move(work.layers);
    const size_t reached_before = reached.size();
    for (const auto& layer : route.layers) reached.insert(layer.first);
    const auto known = std::ranges::find_if(routes, [&](const Route& other) {
      return other.phase == route.phase && have_same_layers(other.layers, route.layers);
    });
    if (known != routes.end()) {
      known->share += 1;
    } else if (routes.size() < kMostPlainRoutes || reached.size() > reached_before ||
               phase.samples == 0) {
      routes.push_back(std::move(route));
    } else {
      continue;
    }
    phase.samples += 1;
    phase.runs = static_cast<double>(sample.phase_runs);
    // A prompt's cache is always empty.
    phase.is_settled =
        !has_branches && work.stages == 1 && (is_full(sample) || sample.phase == Phase::Prompt);
  }
  double runs = 0;
  for (const auto& entry : phases) runs += entry.second.runs;
  for (Route& route : routes) {
    const PhaseTally& phase = phases[route.phase];
    route.share *= phase.runs / runs / phase.samples;
  }
  std::ranges::stable_sort(routes, {}, &Route::phase);
  return routes;
}

std::map<NodeId, NodeWork> average_work(std::span<const Route> routes) {
  std::map<NodeId, NodeWork> layers;
  std::map<NodeId, double> macs;
  for (const Route& route : routes) {
    layers.insert(route.layers.begin(), route.layers.end());
    for (const auto& [id, work] : route.layers) {
      macs[id] += route.share * static_cast<double>(work.macs);
    }
  }
  for (auto& [id, work] : layers) work.macs = std::max<int64_t>(std::llround(macs[id]), 1);
  return layers;
}

}  // namespace assay
