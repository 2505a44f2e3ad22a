#include "assay/precision/precision_analysis.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "assay/analysis/tensor_analysis.h"
#include "assay/core/aligned_buffer.h"

#include "assay/precision/calibration.h"
#include "assay/skeleton/summarize.h"
#include "assay/tuning/cost_model.h"

namespace assay {
namespace {

constexpr int64_t kSamplesPerHeldOut = 4;
// Some tens of milliseconds for a layer: exact up to about 330x330, and an estimate beyond.
constexpr SpectrumEffort kWeightEffort{.max_svd_flops = 1e8, .max_passes = 32};
constexpr double kCandidateTimingMs = 1500;

size_t held_out_count(size_t samples) {
  return samples > 1 ? ceil_div(static_cast<int64_t>(samples), kSamplesPerHeldOut) : 0;
}

// Moves a seeded choice of samples to the end. Each part keeps its order, so that a pass over it
// reads each file once.
void hold_out(std::vector<Sample>& samples, uint64_t seed) {
  std::vector<size_t> order(samples.size());
  std::iota(order.begin(), order.end(), 0);
  // std::shuffle differs between standard libraries, and a seed must mean the same everywhere.
  std::mt19937_64 random(seed);
  for (size_t count = order.size(); count > 1; --count) {
    std::swap(order[count - 1], order[random() % count]);
  }
  const size_t held = held_out_count(order.size());
  std::ranges::sort(std::span(order).first(order.size() - held));
  std::ranges::sort(std::span(order).last(held));
  std::vector<Sample> arranged;
  arranged.reserve(order.size());
  for (const size_t index : order) arranged.push_back(std::move(samples[index]));
  samples = std::move(arranged);
}

/// The algorithms worth timing, with the choice of a record or the cost model first.
std::vector<ConvolutionAlgorithm> likely_algorithms(const NodeWork& work, Scheme scheme,
                                                    const AnalysisOptions& options) {
  if (!work.geometry) return {ConvolutionAlgorithm::Direct};
  // Bitops cannot tell algorithms apart, and their plan must not depend on the threads.
  if (options.cost == CostMeasure::Bitops) {
    return {rank_algorithms(*work.geometry, scheme, {options.target.isa, 1}).front()};
  }
  const Target& target = options.target;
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

std::vector<PrecisionCandidate> list_candidates(const LayerEvidence& layer, const NodeWork& work,
                                                const AnalysisOptions& options) {
  std::vector<PrecisionCandidate> candidates;
  for (const auto& [scheme, name] : kPlannedSchemes.entries) {
    if (scheme != Scheme::Fp32 && !layer.int8_obstacle.empty()) continue;
    for (const ConvolutionAlgorithm algorithm : likely_algorithms(work, scheme, options)) {
      PrecisionCandidate& candidate = candidates.emplace_back();
      candidate.scheme = scheme;
      candidate.algorithm = algorithm;
      candidate.bitops =
          static_cast<double>(layer.macs) * scheme_bits(scheme) * scheme_bits(scheme);
    }
  }
  return candidates;
}

NodePlan node_plan(const LayerEvidence& layer, const PrecisionCandidate& candidate) {
  return {candidate.scheme, candidate.algorithm,
          candidate.scheme == Scheme::Fp32 ? Quantization{} : layer.input};
}

}  // namespace

PrecisionAnalysis::PrecisionAnalysis(const Graph& graph, Samples samples,
                                     const AnalysisOptions& options, const Monitor& monitor)
    : options_(options),
      compiler_(graph),
      samples_(std::move(samples)),
      timer_(compiler_, find_routes(compiler_, samples_.items, options.target, monitor),
             options.target) {
  monitor.report("Calibrating", 0);
  const std::vector<Layout>& layouts = samples_.items.front().layouts;
  summary_ = summarize(graph, {{layouts.begin(), layouts.end()}, {}});
  require_finite(graph, samples_.items, monitor);
  hold_out(samples_.items, options.seed);

  find_layers(average_work(timer_.routes()), monitor);
  if (options.cost == CostMeasure::Time) time_candidates(monitor.part(0.05, 0.25));
  measure_sensitivities(monitor.part(0.25, 1));
}

std::span<const Sample> PrecisionAnalysis::held_out_samples() const {
  return std::span(samples_.items).last(held_out_count(samples_.items.size()));
}

std::span<const Sample> PrecisionAnalysis::search_samples() const {
  return std::span(samples_.items).first(samples_.items.size() - held_out_samples().size());
}

void PrecisionAnalysis::find_layers(const std::map<NodeId, NodeWork>& work,
                                    const Monitor& monitor) {
  const Graph& graph = compiler_.graph();
  std::vector<ValueId> inputs;
  for_each_node(graph.nodes, [&](const Node& node, const Node* /*parent*/) {
    const auto entry = work.find(node.id);
    if (entry == work.end()) return;
    layers_.push_back(
        {node.id, node.name, node.op, entry->second.macs, entry->second.int8_obstacle});
    if (const Tensor* weights = graph.constant(node.input(1))) {
      layers_.back().weights = characterize(*weights, kWeightEffort, {{}, monitor.should_stop});
    }
    inputs.push_back(node.inputs[0]);
  });
  const auto ranges = calibrate(graph, inputs, search_samples(), options_.target, monitor);
  for (size_t index = 0; index < layers_.size(); ++index) {
    LayerEvidence& layer = layers_[index];
    layer.input = ranges[index].quantization();
    if (!ranges[index].finite) layer.int8_obstacle = "its input is not always finite";
    if (ranges[index].empty)
      layer.int8_obstacle = "only held-out samples reach it, so it has no range";
    layer.candidates = list_candidates(layer, work.at(layer.id), options_);
  }
}

void PrecisionAnalysis::time_candidates(const Monitor& monitor) {
  monitor.report("Timing each kernel", 0);
  // One plan for each scheme and algorithm, in which every layer that has that candidate runs it.
  using Kind = std::pair<Scheme, ConvolutionAlgorithm>;
  std::vector<Kind> kinds;
  std::vector<Plan> plans;
  const auto plan_index = [&](const PrecisionCandidate& candidate) {
    const Kind kind{candidate.scheme, candidate.algorithm};
    const size_t index = std::ranges::find(kinds, kind) - kinds.begin();
    if (index == kinds.size()) {
      kinds.push_back(kind);
      plans.emplace_back();
    }
    return index;
  };
  for (const LayerEvidence& layer : layers_) {
    for (const PrecisionCandidate& candidate : layer.candidates) {
      const size_t index = plan_index(candidate);
      plans[index].nodes[layer.id] = node_plan(layer, candidate);
    }
  }
  if (plans.empty()) return;
  const auto timings = timer_.time_nodes(plans, kCandidateTimingMs, monitor);
  for (LayerEvidence& layer : layers_) {
    for (PrecisionCandidate& candidate : layer.candidates) {
      const std::map<NodeId, Timing>& timed = timings[plan_index(candidate)];
      if (timed.contains(layer.id)) {
        candidate.time = timed.at(layer.id);
        continue;
      }
      // The other layers' rounding led the samples down another branch.
      Plan alone;
      alone.nodes[layer.id] = node_plan(layer, candidate);
      candidate.time = timer_.time_nodes({&alone, 1}, 0, monitor).front().at(layer.id);
    }
  }
}

void PrecisionAnalysis::measure_sensitivities(const Monitor& monitor) {
  const std::string stage = "Measuring each node's effect on the outputs";
  monitor.report(stage, 0);
  search_meter_ = std::make_unique<LossMeter>(compiler_.graph(), plan_for({}), search_samples(),
                                              options_.metric, options_.target, monitor);
  for (size_t index = 0; index < layers_.size(); ++index) {
    monitor.report(stage, static_cast<double>(index + 1) / static_cast<double>(layers_.size() + 1));
    LayerEvidence& layer = layers_[index];
    if (layer.int8_obstacle.empty()) layer.sensitivity = search_loss({index}, monitor);
    const double fp32_cost = cost_of(layer.best(Scheme::Fp32));
    for (PrecisionCandidate& candidate : layer.candidates) {
      candidate.speedup_ratio = fp32_cost / cost_of(candidate);
      if (candidate.scheme == Scheme::Int8) candidate.accuracy_loss = layer.sensitivity.loss.value;
    }
  }
}

Plan PrecisionAnalysis::plan_for(const Selection& selection) const {
  Plan plan{compiler_.graph().hash, {}};
  for (size_t index = 0; index < layers_.size(); ++index) {
    const LayerEvidence& layer = layers_[index];
    plan.nodes[layer.id] =
        node_plan(layer, layer.best(selection.contains(index) ? Scheme::Int8 : Scheme::Fp32));
  }
  return plan;
}

double PrecisionAnalysis::layer_cost(const Selection& selection) const {
  double cost = 0;
  for (size_t index = 0; index < layers_.size(); ++index) {
    cost += cost_of(layers_[index].best(selection.contains(index) ? Scheme::Int8 : Scheme::Fp32));
  }
  return cost;
}

const MeasuredLoss& PrecisionAnalysis::search_loss(const Selection& selection,
                                                   const Monitor& monitor) {
  if (!search_losses_.contains(selection)) {
    // With nothing in int8, the plan is the baseline itself.
    search_losses_.emplace(selection, selection.empty()
                                          ? MeasuredLoss{}
                                          : search_meter_->measure(plan_for(selection), monitor));
  }
  return search_losses_.at(selection);
}

LossEstimate PrecisionAnalysis::held_out_loss(const Selection& selection,
                                              const Monitor& monitor) const {
  const LossMeter meter(compiler_.graph(), plan_for({}), held_out_samples(), options_.metric,
                        options_.target, monitor);
  return meter.measure(plan_for(selection), monitor).loss;
}

SpeedComparison PrecisionAnalysis::time_against_fp32(const Selection& selection, double duration_ms,
                                                     const Monitor& monitor) const {
  return timer_.compare(plan_for(selection), plan_for({}), duration_ms, monitor);
}

}  // namespace assay
