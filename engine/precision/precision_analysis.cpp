#include "assay/precision/precision_analysis.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "assay/analysis/tensor_analysis.h"
#include "assay/core/aligned_buffer.h"
#include "assay/precision/layer_costs.h"
#include "assay/precision/output_loss.h"
#include "assay/precision/sensitivity.h"
#include "assay/skeleton/summarize.h"

namespace assay {
namespace {

constexpr int64_t kSamplesPerHeldOut = 4;
// Some tens of milliseconds for a layer: exact up to about 330x330, and an estimate beyond.
constexpr SpectrumEffort kWeightEffort{.max_svd_flops = 1e8, .max_passes = 32};
constexpr size_t kShownBins = 64;
constexpr int64_t kMostShownElements = int64_t{1} << 20;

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

RoundingReport report_rounding(const QuantizedLayer& layer, const RoundedValue& input) {
  const Interval range = input.histogram.range(input.method);
  return {input.histogram.coarsened(kShownBins),
          range,
          input.histogram.clip_rate(range),
          input.method,
          layer.weight_histogram,
          !input.factors.empty(),
          layer.narrow.corrects_bias,
          layer.narrow.compensates};
}

}  // namespace

PrecisionAnalysis::PrecisionAnalysis(const Graph& graph, Samples samples,
                                     const AnalysisOptions& options, const Monitor& monitor)
    : options_(options),
      compiler_(graph),
      samples_(std::move(samples)),
      timer_(compiler_, find_routes(compiler_, samples_.items, options.target, monitor),
             options.target) {
  if (options.weight_bits != 7 && options.weight_bits != 8) {
    refuse("weights have 7 or 8 bits, not {}", options.weight_bits);
  }
  monitor.report("Running the model in fp32", 0);
  const std::vector<Layout>& layouts = first_full_sample(samples_.items).layouts;
  summary_ = summarize(graph, {{layouts.begin(), layouts.end()}, {}});
  require_finite(graph, samples_.items, monitor);
  hold_out(samples_.items, options.seed);
  const auto meter_for = [&](std::span<const Sample> part) {
    return std::make_unique<LossMeter>(compiler_, Plan{}, part, options.metric, options.target,
                                       monitor);
  };
  search_meter_ = meter_for(search_samples());
  if (!held_out_samples().empty()) held_out_meter_ = meter_for(held_out_samples());
  find_output_parts();

  std::map<NodeId, NodeWork> work = average_work(timer_.routes());
  for (const NodeId id : already_quantized_layers(graph)) {
    if (work.contains(id)) work[id].int8_obstacle = "the model has quantised it already";
  }
  quantized_ = quantize_model({compiler_, search_samples(), options.target}, work,
                              {options.weight_bits, options.seed}, monitor.part(0.03, 0.3));
  describe_layers(monitor);
  links_ = find_links(compiler_.graph(), quantized_);
  measure_sensitivities(quantized_, layers_, *search_meter_, options.target,
                        monitor.part(0.3, 0.85));
  if (options.cost == CostMeasure::Time) {
    time_layers(timer_, quantized_, layers_, links_, monitor.part(0.85, 1));
  }
  complete_candidates();
}

std::span<const Sample> PrecisionAnalysis::held_out_samples() const {
  return std::span(samples_.items).last(held_out_count(samples_.items.size()));
}

std::span<const Sample> PrecisionAnalysis::search_samples() const {
  return std::span(samples_.items).first(samples_.items.size() - held_out_samples().size());
}

void PrecisionAnalysis::find_output_parts() {
  const Graph& graph = compiler_.graph();
  const std::vector<ValueId>& all = search_meter_->judged_model().graph().outputs;
  for (const ValueId& output : graph.outputs) {
    std::vector<size_t>& places = output_parts_.emplace_back();
    for (const ValueId part : judged_values(graph, {&output, 1}, options_.metric)) {
      places.push_back(std::ranges::find(all, part) - all.begin());
    }
  }
}

void PrecisionAnalysis::describe_layers(const Monitor& monitor) {
  const Graph& graph = compiler_.graph();
  const std::map<NodeId, const Node*> nodes = graph.nodes_by_id();
  layers_.reserve(quantized_.layers.size());
  for (const QuantizedLayer& layer : quantized_.layers) {
    const Node& node = *nodes.at(layer.id);
    layers_.push_back({node.id, node.name, node.op, layer.work.macs, layer.work.int8_obstacle,
                       list_candidates(layer.work, options_.cost, options_.target)});
    if (const Tensor* weights = graph.constant(node.input(1))) {
      layers_.back().weights = characterize(*weights, kWeightEffort, {{}, monitor.should_stop});
    }
  }
}

void PrecisionAnalysis::complete_candidates() {
  for (size_t index = 0; index < layers_.size(); ++index) {
    LayerEvidence& layer = layers_[index];
    const double fp32_cost = cost_of(layer.best(Scheme::Fp32));
    for (PrecisionCandidate& candidate : layer.candidates) {
      candidate.speedup_ratio = fp32_cost / cost_of(candidate);
      candidate.accuracy_loss = layer.sensitivity(candidate.scheme).loss.value;
      candidate.snr_db = layer.effects.at(candidate.scheme).snr_db;
    }
    if (!layer.int8_obstacle.empty()) continue;
    const QuantizedLayer& quantized = quantized_.layers[index];
    layer.rounding = report_rounding(quantized, quantized_.values[quantized.input]);
  }
}

Selection PrecisionAnalysis::all_in(Scheme scheme) const {
  Selection selection(layers_.size());
  std::ranges::transform(layers_, selection.begin(), [&](const LayerEvidence& layer) {
    return layer.int8_obstacle.empty() ? scheme : Scheme::Fp32;
  });
  return selection;
}

Plan PrecisionAnalysis::untimed_plan(const Selection& selection) const {
  Plan plan{compiler_.graph().hash, {}};
  for (size_t index = 0; index < layers_.size(); ++index) {
    plan.nodes[layers_[index].id] = quantized_.node_plan(index, selection[index]);
  }
  return plan;
}

Plan PrecisionAnalysis::plan_for(const Selection& selection) const {
  Plan plan = untimed_plan(selection);
  for (size_t index = 0; index < layers_.size(); ++index) {
    plan.nodes[layers_[index].id].algorithm = layers_[index].best(selection[index]).algorithm;
  }
  return plan;
}

Plan PrecisionAnalysis::plain_int8_plan() const {
  Plan plan = plan_for(all_in(Scheme::Fp32));
  for (size_t index = 0; index < layers_.size(); ++index) {
    if (!layers_[index].int8_obstacle.empty()) continue;
    NodePlan& node = plan.nodes[layers_[index].id] = quantized_.plain_node_plan(index);
    node.algorithm = layers_[index].best(Scheme::Int8).algorithm;
  }
  return plan;
}

const MeasuredLoss& PrecisionAnalysis::search_loss(const Selection& selection,
                                                   const Monitor& monitor) {
  if (selection != all_in(Scheme::Fp32) && !search_losses_.contains(selection)) {
    search_losses_.emplace(selection, search_meter_->measure(untimed_plan(selection), monitor));
  }
  return search_losses_[selection];
}

const MeasuredLoss& PrecisionAnalysis::plain_int8_loss(const Monitor& monitor) {
  if (all_in(Scheme::Int8) == all_in(Scheme::Fp32)) plain_int8_loss_.emplace();
  if (!plain_int8_loss_) {
    Plan plan = plain_int8_plan();
    for (auto& [id, node] : plan.nodes) node.algorithm = ConvolutionAlgorithm::Auto;
    plain_int8_loss_ = search_meter_->measure(plan, monitor);
  }
  return *plain_int8_loss_;
}

const MeasuredLoss& PrecisionAnalysis::held_out_loss(const Selection& selection,
                                                     const Monitor& monitor) {
  if (!held_out_meter_) return search_loss(selection, monitor);
  if (selection != all_in(Scheme::Fp32) && !held_out_losses_.contains(selection)) {
    held_out_losses_.emplace(selection, held_out_meter_->measure(untimed_plan(selection), monitor));
  }
  return held_out_losses_[selection];
}

std::vector<WorstSample> PrecisionAnalysis::worst_samples(const Selection& selection,
                                                          const Monitor& monitor) {
  const Graph& graph = compiler_.graph();
  SampleRunner exact(compiler_, {}, options_.target);
  SampleRunner planned(compiler_, untimed_plan(selection), options_.target);
  std::vector<WorstSample> worst;
  for (const size_t index : held_out_loss(selection, monitor).worst_samples) {
    monitor.check();
    const Sample& sample = (held_out_meter_ ? held_out_samples() : search_samples())[index];
    const std::vector<Tensor> inputs = sample.inputs();
    const std::vector<Tensor> before = exact.run(inputs);
    const std::vector<Tensor> after = planned.run(inputs);
    WorstSample& shown = worst.emplace_back(WorstSample{sample.origin, 0, {}});
    for (size_t i = 0; i < before.size(); ++i) {
      const LossColumn column{{difference_term(after[i], before[i])},
                              is_floating(before[i].dtype())};
      shown.loss = std::max(shown.loss, column.estimate().value);
      if (std::max(before[i].size(), after[i].size()) > kMostShownElements) continue;
      shown.outputs.push_back({graph.values[graph.outputs[i]].name, before[i], after[i]});
    }
  }
  return worst;
}

SpeedComparison PrecisionAnalysis::time_against_fp32(const Plan& plan, double duration_ms,
                                                     const Monitor& monitor) const {
  return timer_.compare(plan, plan_for(all_in(Scheme::Fp32)), duration_ms, monitor);
}

SpeedComparison PrecisionAnalysis::time_against_fp32(const Selection& selection, double duration_ms,
                                                     const Monitor& monitor) {
  auto& [timed_ms, speed] = speeds_[selection];
  if (timed_ms < duration_ms) {
    speed = time_against_fp32(plan_for(selection), duration_ms, monitor);
    timed_ms = duration_ms;
  }
  return speed;
}

}  // namespace assay
