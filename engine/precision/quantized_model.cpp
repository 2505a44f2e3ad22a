#include "assay/precision/quantized_model.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "assay/analysis/element_statistics.h"
#include "assay/core/parallel.h"
#include "assay/precision/equalization.h"
#include "assay/precision/rounded_values.h"

namespace assay {
namespace {

// Layers are fitted in batches, for each of which the model runs again. A batch's patches take
// twice the memory of the model's weights, within these bounds.
constexpr int64_t kLeastBatchBytes = int64_t{16} << 20;
constexpr int64_t kMostBatchBytes = int64_t{192} << 20;
// Squares of larger values, summed, could overflow a float.
constexpr float kLargestValue = 1e15F;
constexpr size_t kWeightBins = 64;

std::string obstacle_in(const RoundedValue& value, const char* role) {
  if (value.channels.empty()) return "only held-out samples reach it, so it has no range";
  if (!value.finite) return fmt::format("its {} is not always finite", role);
  const float peak = std::max(-value.span().low, value.span().high);
  if (peak <= kLargestValue) return {};
  return fmt::format("its {} reaches {:.2g}, as a mask would, which leaves the rest no levels",
                     role, peak);
}

int64_t batch_bytes_for(const Graph& graph) {
  int64_t bytes = 0;
  for (const Value& value : graph.values)
    bytes += value.constant ? value.constant->layout().bytes() : 0;
  return std::clamp(2 * bytes, kLeastBatchBytes, kMostBatchBytes);
}

class ModelFitter {
 public:
  ModelFitter(Calibration calibration, QuantizedModel& model, const QuantizingOptions& options)
      : calibration_(std::move(calibration)),
        model_(model),
        options_(options),
        nodes_(calibration_.model.graph().nodes_by_id()),
        readers_(model.values.size()) {
    for (QuantizedLayer& layer : model.layers) {
      std::string& obstacle = layer.work.int8_obstacle;
      if (obstacle.empty()) obstacle = obstacle_in(model.values[layer.input], "input");
      if (obstacle.empty() && layer.output) {
        obstacle = obstacle_in(model.values[*layer.output], "output");
      }
      if (obstacle.empty()) readers_[layer.input].push_back(&layer);
    }
  }

  void fit(const Monitor& monitor) {
    for (size_t first = 0; first < readers_.size();) {
      monitor.report("Fitting the weights",
                     static_cast<double>(first) / static_cast<double>(readers_.size()));
      first = fit_batch(first, monitor);
    }
  }

 private:
  // Takes the values from `first` on, with their readers, and returns where it stopped.
  size_t fit_batch(size_t first, const Monitor& monitor) {
    std::map<NodeId, LinearLayer> layers;
    std::vector<PatchSource> sources;
    std::vector<size_t> starts;  // For each value, its first source.
    size_t end = first;
    const int64_t most_bytes = batch_bytes_for(calibration_.model.graph());
    for (int64_t bytes = 0; end < readers_.size() && bytes < most_bytes; ++end) {
      starts.push_back(sources.size());
      for (const QuantizedLayer* reader : readers_[end]) {
        const Node& node = *nodes_.at(reader->id);
        LinearLayer& layer = layers[node.id] = *LinearLayer::of(calibration_.model.graph(), node);
        sources.push_back({node.input(0), &layer, reader->work.geometry});
        bytes += sources.back().bytes();
      }
    }
    const std::vector<Patches> patches =
        sources.empty() ? std::vector<Patches>()
                        : sample_patches(calibration_, sources, options_.seed, monitor);
    parallel_for(std::ssize(starts), calibration_.target.threads, [&](int64_t i, int /*worker*/) {
      std::vector<ValueReader> readers(readers_[first + i].size());
      for (size_t reader = 0; reader < readers.size(); ++reader) {
        readers[reader] = {sources[starts[i] + reader].layer, &patches[starts[i] + reader]};
      }
      fit_value(first + i, readers, monitor);
    });
    return end;
  }

  void fit_value(size_t index, std::span<const ValueReader> readers, const Monitor& monitor) {
    RoundedValue& value = model_.values[index];
    if (!obstacle_in(value, "value").empty()) return;
    const int top = (1 << (options_.weight_bits - 1)) - 1;
    const Isa isa = calibration_.target.isa;
    monitor.check();
    // An activation that cuts the range off would do so at another place in each channel.
    if (std::isinf(value.useful.low)) value.factors = choose_factors(value, readers, top, isa);
    for (size_t reader = 0; reader < readers.size(); ++reader) {
      monitor.check();
      QuantizedLayer& quantized = *readers_[index][reader];
      const LinearLayer& layer = *readers[reader].layer;
      const Tensor filters = layer.filters.contiguous();
      const ElementStatistics statistics = ElementStatistics::of(filters);
      if (!statistics.all_finite() || statistics.largest_magnitude() > kLargestValue) {
        quantized.work.int8_obstacle = "some of its weights are not finite, or nearly so";
        continue;
      }
      Patches patches = *readers[reader].patches;
      if (!value.factors.empty() && patches.judging.raw() != patches.fitting.raw()) {
        patches = {equalized_patches(patches.fitting, value.factors),
                   equalized_patches(patches.judging, value.factors)};
      }
      quantized.narrow = fit_weights(equalized_layer(layer, value.factors), patches, top, isa);
      quantized.wide =
          fit_weights(layer, *readers[reader].patches, max_weight_level(Scheme::Int16), isa)
              .weights;
      quantized.weight_histogram = {
          {static_cast<float>(statistics.minimum), static_cast<float>(statistics.maximum)},
          std::vector<int64_t>(kWeightBins)};
      quantized.weight_histogram.add(filters.values<float>());
    }
  }

  Calibration calibration_;
  QuantizedModel& model_;
  QuantizingOptions options_;
  std::map<NodeId, const Node*> nodes_;
  std::vector<std::vector<QuantizedLayer*>> readers_;  // By value.
};

}  // namespace

NodePlan QuantizedModel::node_plan(size_t layer, Scheme scheme) const {
  NodePlan plan{scheme};
  if (scheme == Scheme::Fp32) return plan;
  const QuantizedLayer& quantized = layers[layer];
  const RoundedValue& input = values[quantized.input];
  if (scheme == Scheme::Int16) {
    plan.input = quantization_over(input.span(), scheme);
    plan.weights = with_integer_bias(quantized.wide, plan.input.scale);
    return plan;
  }
  plan.input_factors = input.factors;
  if (scheme == Scheme::Dynamic) {
    plan.weights = quantized.narrow.weights;
    return plan;
  }
  plan.input = input.quantization();
  plan.weights = with_integer_bias(quantized.narrow.weights, plan.input.scale);
  if (quantized.output) {
    plan.output = values[*quantized.output].quantization();
    plan.output_factors = values[*quantized.output].factors;
  }
  return plan;
}

NodePlan QuantizedModel::plain_node_plan(size_t layer) const {
  const QuantizedLayer& quantized = layers[layer];
  NodePlan plan{.scheme = Scheme::Int8, .input = quantization_over(values[quantized.input].span())};
  if (quantized.output) plan.output = quantization_over(values[*quantized.output].span());
  return plan;
}

QuantizedModel quantize_model(const Calibration& calibration,
                              const std::map<NodeId, NodeWork>& work,
                              const QuantizingOptions& options, const Monitor& monitor) {
  monitor.report("Calibrating", 0);
  Graph watched = calibration.model.graph();
  QuantizedModel model = find_rounded_values(watched, work);
  const Calibration watching{calibration.model.for_variant(std::move(watched)), calibration.samples,
                             calibration.target};
  watching.find_ranges(model.values, monitor);
  ModelFitter(calibration, model, options).fit(monitor.part(0.15, 0.8));
  monitor.report("Calibrating", 0.8);
  watching.fill_histograms(model.values, monitor);
  return model;
}

std::vector<NodeId> already_quantized_layers(const Graph& graph) {
  std::set<ValueId> dequantized;
  std::vector<NodeId> layers;
  for_each_node(graph.nodes, [&](const Node& node, const Node* /*parent*/) {
    const bool passes_on =
        (node.op == "Transpose" || node.op == "Reshape") && dequantized.contains(node.input(0));
    if (node.op == "DequantizeLinear" || passes_on) {
      dequantized.insert(node.outputs.begin(), node.outputs.end());
    } else if (node.input(1) != kNoValue && dequantized.contains(node.input(1))) {
      layers.push_back(node.id);
    }
  });
  return layers;
}

}  // namespace assay
