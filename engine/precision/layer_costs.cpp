#include "assay/precision/layer_costs.h"

#include <algorithm>

#include "assay/tuning/cost_model.h"

namespace assay {
namespace {

constexpr double kCandidateTimingMs = 2500;
constexpr double kLinkTimingMs = 700;

std::vector<ConvolutionAlgorithm> likely_algorithms(const NodeWork& work, Scheme scheme,
                                                    CostMeasure cost, const Target& target) {
  if (!work.geometry) return {ConvolutionAlgorithm::Direct};
  // Bitops cannot tell algorithms apart, and their plan must not depend on the threads.
  if (cost == CostMeasure::Bitops) {
    return {rank_algorithms(*work.geometry, scheme, {target.isa, 1}).front()};
  }
  std::vector<ConvolutionAlgorithm> ranked = rank_algorithms(*work.geometry, scheme, target);
  if (target.chooser) {
    const ConvolutionAlgorithm chosen =
        target.chooser->choose(*work.geometry, scheme, ConvolutionAlgorithm::Auto, target)
            .algorithm;
    std::erase(ranked, chosen);
    ranked.insert(ranked.begin(), chosen);
  }
  return ranked;
}

class LayerTimer {
 public:
  LayerTimer(const PlanTimer& timer, const QuantizedModel& model, std::span<LayerEvidence> layers)
      : timer_(timer), model_(model), layers_(layers) {}

  // With one plan for each scheme and algorithm, in which every layer that has it runs it.
  void time_candidates(const Monitor& monitor) {
    std::map<std::pair<Scheme, ConvolutionAlgorithm>, size_t> plan_of;
    std::vector<CompileOptions> plans;
    for (size_t index = 0; index < layers_.size(); ++index) {
      for (const PrecisionCandidate& candidate : layers_[index].candidates) {
        const auto [entry, is_new] =
            plan_of.try_emplace({candidate.scheme, candidate.algorithm}, plans.size());
        if (is_new) plans.emplace_back().links_layers = false;
        add_node(index, candidate, plans[entry->second].plan);
      }
    }
    const auto timings = timer_.time_nodes(plans, kCandidateTimingMs, monitor);
    for (size_t index = 0; index < layers_.size(); ++index) {
      const NodeId id = layers_[index].id;
      for (PrecisionCandidate& candidate : layers_[index].candidates) {
        const auto& timed = timings[plan_of.at({candidate.scheme, candidate.algorithm})];
        if (timed.contains(id)) {
          candidate.time = timed.at(id);
          continue;
        }
        // The other layers' rounding led the samples down another branch.
        CompileOptions alone;
        add_node(index, candidate, alone.plan);
        candidate.time = timer_.time_nodes({&alone, 1}, 0, monitor).front().at(id);
      }
    }
  }

  // What a layer saves is divided among its links.
  void time_links(std::span<LayerLink> links, const Monitor& monitor) {
    std::map<size_t, double> link_counts;
    for (const LayerLink& link : links) {
      for (const size_t index : link.layers) ++link_counts[index];
    }
    std::array<CompileOptions, 2> plans;
    plans[0].links_layers = false;
    for (const auto& [index, count] : link_counts) {
      add_node(index, layers_[index].best(Scheme::Int8), plans[0].plan);
    }
    plans[1].plan = plans[0].plan;
    auto timings = timer_.time_nodes(plans, kLinkTimingMs, monitor);
    for (LayerLink& link : links) {
      for (const size_t index : link.layers) {
        const NodeId id = layers_[index].id;
        link.saving_ms +=
            (timings[0][id].median_ms - timings[1][id].median_ms) / link_counts[index];
      }
    }
  }

 private:
  void add_node(size_t index, const PrecisionCandidate& candidate, Plan& plan) const {
    NodePlan& node = plan.nodes[layers_[index].id] = model_.node_plan(index, candidate.scheme);
    node.algorithm = candidate.algorithm;
  }

  const PlanTimer& timer_;
  const QuantizedModel& model_;
  std::span<LayerEvidence> layers_;
};

}  // namespace

std::vector<PrecisionCandidate> list_candidates(const NodeWork& work, CostMeasure cost,
                                                const Target& target) {
  std::vector<PrecisionCandidate> candidates;
  for (const auto& [scheme, name] : kSchemeNames.entries) {
    if (scheme != Scheme::Fp32 && !work.int8_obstacle.empty()) continue;
    for (const ConvolutionAlgorithm algorithm :
         likely_algorithms(work, kernel_scheme(scheme), cost, target)) {
      PrecisionCandidate& candidate = candidates.emplace_back();
      candidate.scheme = scheme;
      candidate.algorithm = algorithm;
      candidate.bitops = static_cast<double>(work.macs) * scheme_bits(scheme) * scheme_bits(scheme);
    }
  }
  return candidates;
}

std::vector<LayerLink> find_links(const Graph& graph, const QuantizedModel& model) {
  std::map<NodeId, size_t> indices;
  for (size_t index = 0; index < model.layers.size(); ++index) {
    if (model.layers[index].work.int8_obstacle.empty()) indices[model.layers[index].id] = index;
  }
  std::map<ValueId, LayerLink> by_value;
  std::vector<size_t> uses(graph.values.size());
  for (const ValueId value : graph.outputs) ++uses[value];
  for_each_node(graph.nodes, [&](const Node& node, const Node* /*parent*/) {
    for (const ValueId value : node.reads()) ++uses[value];
    const auto index = indices.find(node.id);
    if (index == indices.end()) return;
    if (const auto link = by_value.find(node.input(0)); link != by_value.end()) {
      link->second.layers.push_back(index->second);
    }
    by_value[node.outputs[0]].layers = {index->second};
  });
  std::vector<LayerLink> links;
  for (auto& [value, link] : by_value) {
    if (link.layers.size() < 2 || link.layers.size() != uses[value] + 1) continue;
    link.shares_grid = model.layers[link.layers[0]].output == model.layers[link.layers[1]].input;
    links.push_back(std::move(link));
  }
  return links;
}

void time_layers(const PlanTimer& timer, const QuantizedModel& model,
                 std::span<LayerEvidence> layers, std::span<LayerLink> links,
                 const Monitor& monitor) {
  monitor.report("Timing each kernel", 0);
  LayerTimer layer_timer(timer, model, layers);
  if (!layers.empty()) layer_timer.time_candidates(monitor);
  if (!links.empty()) layer_timer.time_links(links, monitor);
}

}  // namespace assay
