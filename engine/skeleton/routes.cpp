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

}  // namespace

const Sample& first_full_sample(std::span<const Sample> samples) {
  const auto full = std::ranges::find_if(samples, is_full);
  return full == samples.end() ? samples.front() : *full;
}

std::vector<Route> find_routes(const SkeletonCompiler& compiler, std::span<const Sample> samples,
                               const Target& target, const Monitor& monitor) {
  if (samples.empty()) refuse("there are no samples");
  const bool has_branches = std::ranges::any_of(
      compiler.graph().nodes, [](const Node& node) { return !node.subgraphs.empty(); });
  DynamicSkeleton<> skeletons(kRouteSkeletons, model_builder(compiler, {target}));
  std::vector<Route> routes;
  std::set<NodeId> reached;
  double counted = 0;
  for (const Sample& sample : samples) {
    monitor.check();
    Route route{sample.inputs(), {}};
    const std::span<const Tensor> inputs = route.inputs;
    RunWork work =
        located_at(sample.origin, [&] { return skeletons.skeleton_for(inputs)->work(inputs); });
    route.layers = std::move(work.layers);
    const size_t reached_before = reached.size();
    for (const auto& layer : route.layers) reached.insert(layer.first);
    const auto known = std::ranges::find_if(
        routes, [&](const Route& other) { return have_same_layers(other.layers, route.layers); });
    if (known != routes.end()) {
      known->share += 1;
    } else if (routes.size() < kMostPlainRoutes || reached.size() > reached_before) {
      routes.push_back(std::move(route));
    } else {
      continue;
    }
    counted += 1;
    if (!has_branches && work.stages == 1 && is_full(sample)) break;
  }
  for (Route& route : routes) route.share /= counted;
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
