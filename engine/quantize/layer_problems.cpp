#include "engine/quantize/layer_problems.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include "assay/analysis/element_statistics.h"
#include "engine/quantize/covariance.h"
#include "engine/quantize/quantized_model.h"
#include "engine/skeleton/input_layouts.h"
#include "engine/skeleton/routes.h"
#include "engine/skeleton/sample_runner.h"

namespace assay {
namespace {

// For each of the three runs over the samples: some seconds of one core. It is a count and not a
// time, so that the problems do not depend on the machine.
constexpr double kProblemMacs = 1e11;
constexpr double kFewestProblemSamples = 8;
constexpr double kMostProblemSamples = 256;
// Smaller errors are a float's own, as for the pixels of an 8-bit picture.
constexpr double kLeastRoundingSteps = 1e-3;

// Each row's product with `weights`.
std::vector<double> sums_of(const Tensor& rows, std::span<const double> weights) {
  std::vector<double> sums(rows.shape()[0]);
  const auto* row = rows.data<float>();
  for (double& sum : sums) {
    sum = std::inner_product(weights.begin(), weights.end(), row, 0.0);
    row += weights.size();
  }
  return sums;
}

double mean_of(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

double squared_length(std::span<const double> values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

// Rounding noise passes through a filter in proportion to its length, so this takes the longest. A
// group whose inputs are idle has no such noise, so it looks in that of the widest input channel.
int64_t noisiest_filter(const LinearLayer& layer, const RoundedValue& input) {
  const auto widest = std::ranges::max_element(
      input.channels, {}, [](const Interval& channel) { return channel.high - channel.low; });
  const int64_t group =
      (widest - input.channels.begin()) * layer.groups / std::ssize(input.channels);
  const int64_t filters = layer.outputs() / layer.groups;
  std::vector<double> lengths(filters);
  for (int64_t i = 0; i < filters; ++i)
    lengths[i] = squared_length(layer.filters.row(group * filters + i).to_vector<double>());
  return group * filters + (std::ranges::max_element(lengths) - lengths.begin());
}

// One filter, over as many of its first input channels as a problem has room for.
LinearLayer first_channels(const LinearLayer& layer, int64_t filter) {
  const int64_t channels =
      std::clamp<int64_t>(kMostProblemWeights / layer.taps, 1, layer.depth() / layer.taps);
  return {layer.filters.slice(0, filter, 1).slice(1, 0, channels * layer.taps).clone(),
          {0},
          1,
          layer.taps,
          layer.channel_axis};
}

std::vector<Sample> affordable_samples(std::span<const Sample> samples,
                                       const std::map<NodeId, NodeWork>& layers) {
  double macs = 1;
  for (const auto& [id, work] : layers) macs += static_cast<double>(work.macs);
  const double count = std::clamp(kProblemMacs / macs, kFewestProblemSamples, kMostProblemSamples);
  return spread_samples(samples, static_cast<size_t>(count));
}

QuantizationRules rules_for_problems() {
  return {.forms = [](LayerKind /*kind*/) { return std::vector<Form>{{kFixedRuleScheme}}; }};
}

}  // namespace

LayerProblem::LayerProblem(std::vector<double> weights, Patches patches, const Quantization& input)
    : weights_(std::move(weights)), patches_(std::move(patches)), input_(input) {}

Tensor LayerProblem::data() const {
  Tensor steps = RoundedPatches::of(patches_.fitting, input_).steps;
  centre_columns(steps, column_means(steps));
  return steps;
}

Problem LayerProblem::pose() const {
  std::vector<double> targets =
      sums_of(RoundedPatches::of(patches_.fitting, input_).errors, weights_);
  const double mean = mean_of(targets);
  for (double& target : targets) target -= mean;
  return {DataMatrix(data()), std::move(targets), ObjectiveKind::LeastSquares, kRefitDamping};
}

double LayerProblem::error_before() const {
  return judged_error(std::vector<double>(weights_.size()), 0);
}

double LayerProblem::error_after(std::span<const double> change) const {
  const auto [steps, errors] = RoundedPatches::of(patches_.fitting, input_);
  return judged_error(change, mean_of(sums_of(errors, weights_)) - mean_of(sums_of(steps, change)));
}

double LayerProblem::judged_error(std::span<const double> change, double shift) const {
  const auto [steps, errors] = RoundedPatches::of(patches_.judging, input_);
  std::vector<double> exact = sums_of(steps, weights_);
  std::vector<double> missing = sums_of(errors, weights_);
  const std::vector<double> added = sums_of(steps, change);
  for (size_t row = 0; row < exact.size(); ++row) {
    exact[row] += missing[row];
    missing[row] -= added[row] + shift;
  }
  const double size = squared_length(exact);
  return size > 0 ? std::sqrt(squared_length(missing) / size) : 0;
}

std::vector<ProblemOfLayer> find_layer_problems(const Graph& file, std::span<const Sample> samples,
                                                const std::string& only, uint64_t seed,
                                                const Target& target, const Monitor& monitor) {
  const SkeletonCompiler compiled(file);
  const Graph& graph = compiled.graph();
  const std::map<NodeId, const Node*> nodes = graph.nodes_by_id();
  std::map<NodeId, NodeWork> layers = average_work(find_routes(compiled, samples, target, monitor));
  const std::vector<Sample> taken = affordable_samples(samples, layers);
  std::erase_if(layers, [&](const auto& entry) {
    const Node& node = *nodes.at(entry.first);
    return node.op == "Gather" || (!only.empty() && node.name != only);
  });
  const std::vector<Layout>& layouts = first_full_sample(samples).layouts;
  const GraphSummary summary = summarize(file, {{layouts.begin(), layouts.end()}, {}});
  const Calibration calibration{compiled, taken, target};
  const QuantizedModel model = calibrate_model(
      calibration, {file, summary, layers, rules_for_problems(), /*is_for_speed=*/false}, monitor);

  std::vector<ProblemOfLayer> found;
  std::deque<LinearLayer> parts;  // The sources point into it.
  std::vector<PatchSource> sources;
  for (const QuantizedNode& quantized : model.nodes) {
    const Node& node = *nodes.at(quantized.id);
    ProblemOfLayer& one =
        found.emplace_back(ProblemOfLayer{node.id, node.name, quantized.work.int8_obstacle});
    if (one.obstacle.empty() && !quantized.has_filters())
      one.obstacle = "its second input is not one constant matrix";
    if (!one.obstacle.empty()) continue;
    const LinearLayer layer = *LinearLayer::of(graph, node);
    if (!ElementStatistics::of(layer.filters).all_finite()) {
      one.obstacle = "some of its weights are not finite";
      continue;
    }
    one.filter = noisiest_filter(layer, model.values[*quantized.inputs[0]]);
    const int64_t group = one.filter / (layer.outputs() / layer.groups);
    sources.push_back({node.input(0), &parts.emplace_back(first_channels(layer, one.filter)),
                       quantized.work.geometry, group * layer.depth() / layer.taps});
  }
  if (sources.empty()) return found;

  monitor.report("Sampling the layers' inputs", 0.7);
  const std::vector<Patches> patches = sample_patches(calibration, sources, seed, monitor);
  for (size_t index = 0, source = 0; index < found.size(); ++index) {
    if (!found[index].obstacle.empty()) continue;
    const Patches& own = patches[source];
    std::vector<double> weights = parts[source++].filters.to_vector<double>();
    if (!own.can_judge()) {
      found[index].obstacle = "too few samples reach it to judge a fit by";
      continue;
    }
    const int64_t size = std::min(std::ssize(weights), kMostProblemWeights);
    weights.resize(size);
    const RoundedValue& input = model.values[*model.nodes[index].inputs[0]];
    const Quantization quantization = quantization_over(input.range, kFixedRuleScheme);
    const Patches columns{own.fitting.slice(1, 0, size), own.judging.slice(1, 0, size)};
    const Tensor errors = RoundedPatches::of(columns.fitting, quantization).errors;
    if (ElementStatistics::of(errors).largest_magnitude() < kLeastRoundingSteps) {
      found[index].obstacle = "rounding leaves its sampled inputs as they are";
      continue;
    }
    found[index].problem.emplace(std::move(weights), columns, quantization);
  }
  return found;
}

}  // namespace assay
