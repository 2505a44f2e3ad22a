#include "engine/quantize/quantized_model.h"

#include <algorithm>
#include <atomic>
#include <climits>
#include <cmath>
#include <functional>
#include <mutex>

#include "assay/analysis/element_statistics.h"
#include "assay/core/parallel.h"
#include "assay/formats/tensor_store.h"
#include "engine/core/resource_limits.h"
#include "engine/quantize/calibration.h"
#include "engine/quantize/covariance.h"
#include "engine/quantize/equalization.h"
#include "engine/quantize/grouped_rounding.h"
#include "engine/quantize/refit.h"

namespace assay {
namespace {

// For each value, the name of an input that it depends on and that is the same array of floats in
// every sample, as a stream's state is at its first step; or else nothing. Such samples say
// nothing of the value's range.
std::vector<std::string> idle_inputs_behind(const Calibration& calibration,
                                            const Monitor& monitor) {
  const Graph& graph = calibration.model.graph();
  std::vector<std::string> behind(graph.values.size());
  if (calibration.samples.size() < 2) return behind;
  const std::vector<Tensor> first = calibration.samples[0].inputs();
  std::vector<size_t> idle;
  for (size_t index = 0; index < first.size(); ++index) {
    // One number is a setting, such as a threshold.
    if (is_floating(first[index].dtype()) && first[index].size() > 1) idle.push_back(index);
  }
  for (const Sample& sample : calibration.samples.subspan(1)) {
    if (idle.empty()) return behind;
    monitor.check();
    const std::vector<Tensor> inputs = sample.inputs();
    std::erase_if(idle, [&](size_t index) {
      return inputs[index].contiguous().bytes() != first[index].contiguous().bytes();
    });
  }
  for (const size_t index : idle)
    behind[graph.inputs[index].value] = graph.values[graph.inputs[index].value].name;
  for_each_node(graph.nodes, [&](const Node& node) {
    if (node.reads_only_shapes()) return;
    for (const ValueId input : node.reads()) {
      for (const ValueId output : node.outputs) {
        if (output != kNoValue && behind[output].empty()) behind[output] = behind[input];
      }
    }
  });
  return behind;
}

// Layers are fitted in batches, for each of which the model runs again. A batch's patches take
// twice the memory of the model's weights, within these bounds.
constexpr int64_t kLeastBatchBytes = int64_t{16} << 20;
constexpr int64_t kMostBatchBytes = int64_t{192} << 20;
// Squares of larger values, summed, could overflow a float.
constexpr float kLargestValue = 1e15F;
constexpr size_t kWeightBins = 64;
// A refit's trial comes before the range is known. That is seldom more than this many times the
// samples' own, and the coarser the rounding, the more there is to gain.
constexpr float kTrialWidening = 2;
constexpr int64_t kMostUntriedFilters = 256;
constexpr int64_t kMostUntriedBytes = int64_t{24} << 20;

std::string obstacle_in(const RoundedValue& value, const char* role) {
  if (value.channels.empty()) return "only held-out samples reach it, so it has no range";
  if (!value.finite) return fmt::format("its {} is not always finite", role);
  const float peak = std::max(-value.span().low, value.span().high);
  if (peak <= kLargestValue) return {};
  return fmt::format("its {} reaches {:.2g}, as a mask would, which leaves the rest no precision",
                     role, peak);
}

// Marks the nodes whose values the samples do not exercise, and drops the forms that need them to.
void drop_unfounded_forms(QuantizedModel& model, const Calibration& calibration, bool is_synthetic,
                          const Monitor& monitor) {
  const std::vector<std::string> idle = idle_inputs_behind(calibration, monitor);
  const size_t samples = calibration.samples.size();
  const auto range_obstacle_in = [&](const RoundedValue& value) -> std::string {
    if (is_synthetic) return "there are no samples to fit a range to";
    if (!idle[value.value].empty()) {
      return fmt::format("it depends on \"{}\", which is the same in every sample",
                         idle[value.value]);
    }
    if (value.variants.size() >= std::min(kFewestVariants, samples)) return {};
    return "too few different samples reach it to fit a range to";
  };
  const auto may_round_residual = [&](const QuantizedNode& node) {
    const RoundedValue& value = model.values[*node.residual];
    // One that is broadcast may have other channels than the layer's.
    const bool is_alike = !value.channel_axis ||
                          (value.channel_axis == 1 && std::ssize(value.channels) == node.matrix[0]);
    return is_alike && obstacle_in(value, "residual").empty() && range_obstacle_in(value).empty();
  };
  for (QuantizedNode& node : model.nodes) {
    std::string& obstacle = node.work.int8_obstacle;
    for (const std::optional<size_t>& input : node.inputs) {
      if (obstacle.empty() && input) obstacle = obstacle_in(model.values[*input], "input");
    }
    if (obstacle.empty() && node.output)
      obstacle = obstacle_in(model.values[*node.output], "output");
    if (!obstacle.empty()) continue;
    if (node.residual && !may_round_residual(node)) {
      node.residual.reset();
      std::erase_if(node.forms, std::mem_fn(&Form::rounds_residual));
    }
    if (node.is_layer && !node.inputs.empty()) {
      const RoundedValue& input = model.values[*node.inputs[0]];
      if (input.span() == Interval{} || input.variants.size() < std::min<size_t>(samples, 2)) {
        obstacle =
            "its input is the same in every sample that reaches it, so no loss can be measured";
        continue;
      }
    }
    std::vector<std::optional<size_t>> values = node.inputs;
    values.push_back(node.output);
    for (const std::optional<size_t>& value : values) {
      if (value && node.range_obstacle.empty())
        node.range_obstacle = range_obstacle_in(model.values[*value]);
    }
    if (node.range_obstacle.empty()) continue;
    std::erase_if(node.forms, [](const Form& form) { return is_calibrated(form.scheme); });
    if (node.forms.empty()) obstacle = node.range_obstacle;
  }
}

// A value as one form rounds it.
struct SeenRange {
  const Distribution& seen;
  Interval range;  // Before the scheme's headroom.
};

// A value's own range is for 8 bits, after any equalisation. With values to spare, a range takes in
// even the rarest inputs.
SeenRange input_range(const RoundedValue& input, const Form& form) {
  if (forms_regions(form.scheme) && form.equalized != input.factors.empty())
    return {input.distribution, input.range};
  const Distribution& seen = input.undivided ? *input.undivided : input.distribution;
  const float headroom = definition_of(form.scheme).headroom;
  if (headroom == 1) return {seen, input.undivided_range};
  const auto [low, high] = seen.furthest();
  return {
      seen,
      {std::min(input.span().low, low / headroom), std::max(input.span().high, high / headroom)}};
}

// Wider weights leave too little error to mend, and are rounded when they are needed.
bool is_fitted(const Form& form) { return multiplies_integers(form.scheme, CHAR_BIT); }

// Only a calibrated range is known before the run, and 16 bits leave too little error to mend.
bool can_refit(const Form& form) {
  return is_calibrated(form.scheme) && scheme_bits(form.scheme) == CHAR_BIT;
}

// A trial must guess the range, and so misses some gains. It is only for layers whose refit would
// take much longer than it, or whose patches are too large to keep on the chance.
bool needs_trial(const LinearLayer& layer, const Patches& patches) {
  return layer.depth() > kMostBlockWeights ||
         layer.outputs() / layer.groups > kMostUntriedFilters ||
         patches.fitting.layout().bytes() > kMostUntriedBytes;
}

Quantization input_quantization(const QuantizedModel& model, const QuantizedNode& node,
                                const Form& form) {
  return quantization_over(input_range(model.values[*node.inputs[0]], form).range, form.scheme,
                           model.is_symmetric);
}

int64_t batch_bytes_for(const Graph& graph) {
  int64_t bytes = 0;
  for (const Value& value : graph.values)
    bytes += value.constant ? value.constant->layout().bytes() : 0;
  return static_cast<int64_t>(memory_cap(std::clamp(2 * bytes, kLeastBatchBytes, kMostBatchBytes)));
}

class ModelFitter {
 public:
  ModelFitter(Calibration calibration, QuantizedModel& model, const QuantizingOptions& options)
      : calibration_(std::move(calibration)),
        model_(model),
        seed_(options.seed),
        narrow_options_{options.is_for_size, calibration_.target.isa},
        nodes_(calibration_.model.graph().nodes_by_id()),
        readers_(model.values.size()) {
    for (QuantizedNode& node : model.nodes) {
      if (node.work.int8_obstacle.empty() && node.has_filters())
        readers_[*node.inputs[0]].push_back(&node);
    }
  }

  void fit(const Monitor& monitor) {
    for (size_t first = 0; first < readers_.size();) {
      monitor.report("Fitting the weights",
                     static_cast<double>(first) / static_cast<double>(readers_.size()));
      first = fit_batch(first, monitor);
    }
    for (QuantizedNode& node : model_.nodes) {
      if (node.is_layer && node.kind == LayerKind::Table) fit_table(node, monitor);
    }
  }

  // Once the ranges are known.
  void refit(const Monitor& monitor) {
    parallel_for(std::ssize(candidates_), calibration_.target.threads,
                 [&](int64_t i, int /*worker*/) { refit_layer(candidates_[i], monitor); });
  }

 private:
  // A layer that a refit may help. Its range is found only after all the factors, so its patches
  // are kept until then, which is quicker than running the model for them again.
  struct Candidate {
    QuantizedNode* node;
    bool equalized;
    TensorStore::Ticket patches;
  };

  // Takes the values from `first` on, with their readers, and returns where it stopped.
  size_t fit_batch(size_t first, const Monitor& monitor) {
    std::map<NodeId, LinearLayer> layers;
    std::vector<PatchSource> sources;
    std::vector<size_t> starts;  // For each value, its first source.
    size_t end = first;
    const int64_t most_bytes = batch_bytes_for(calibration_.model.graph());
    for (int64_t bytes = 0; end < readers_.size() && bytes < most_bytes; ++end) {
      starts.push_back(sources.size());
      for (const QuantizedNode* reader : readers_[end]) {
        const Node& node = *nodes_.at(reader->id);
        LinearLayer& layer = layers[node.id] = *LinearLayer::of(calibration_.model.graph(), node);
        sources.push_back({node.input(0), &layer, reader->work.geometry});
        bytes += sources.back().bytes();
      }
    }
    const std::vector<Patches> patches =
        sources.empty() ? std::vector<Patches>()
                        : sample_patches(calibration_, sources, seed_, monitor);
    // Layers differ too much in size for a fixed share each.
    std::atomic<size_t> next = 0;
    parallel_for(std::ssize(starts), calibration_.target.threads, [&](int64_t, int /*worker*/) {
      const size_t i = next++;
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
    int bits = scheme_bits(kFixedRuleScheme);
    for (const QuantizedNode* reader : readers_[index]) {
      for (const Form& form : reader->forms) {
        if (is_integer(form.scheme)) bits = std::min(bits, form.weight_bits);
      }
    }
    monitor.check();
    // An activation that cuts the range off would do so at another place in each channel.
    if (std::isinf(value.useful.low) &&
        std::ranges::all_of(readers_[index], &std::string::empty, &QuantizedNode::range_obstacle)) {
      value.factors =
          choose_factors(value, readers, max_quantized_weight(bits), calibration_.target.isa);
    }
    for (size_t reader = 0; reader < readers.size(); ++reader) {
      fit_layer(*readers_[index][reader], readers[reader], value.factors, monitor);
    }
    fit_narrow(index, readers, monitor);
  }

  void fit_narrow(size_t index, std::span<const ValueReader> readers, const Monitor& monitor) {
    std::vector<QuantizedNode*> nodes;
    std::vector<NarrowReader> narrow;
    for (size_t reader = 0; reader < readers.size(); ++reader) {
      QuantizedNode& node = *readers_[index][reader];
      if (!node.work.int8_obstacle.empty()) continue;
      nodes.push_back(&node);
      narrow.push_back({readers[reader].layer, readers[reader].patches, node.forms,
                        node.range_obstacle.empty(), node.shares_weights_with.has_value()});
      std::erase_if(narrow.back().forms, [](const Form& form) { return is_integer(form.scheme); });
    }
    std::vector<NarrowFit> fits =
        fit_narrow_layers(model_.values[index], narrow, narrow_options_, monitor);
    for (size_t i = 0; i < nodes.size(); ++i) take_fit(*nodes[i], std::move(fits[i]));
  }

  void fit_table(QuantizedNode& node, const Monitor& monitor) {
    const QuantizedNode* host = node.tied_to ? &model_.nodes[*node.tied_to] : nullptr;
    if (host != nullptr && !host->work.int8_obstacle.empty())
      node.work.int8_obstacle = "it shares its weights with a layer that stays as it is";
    if (!node.work.int8_obstacle.empty()) return;
    const Tensor& table = *table_of(calibration_.model.graph(), *nodes_.at(node.id));
    take_fit(node, fit_narrow_table(table, node.forms, host != nullptr ? &host->narrow : nullptr,
                                    narrow_options_, monitor));
  }

  static void take_fit(QuantizedNode& node, NarrowFit fit) {
    node.narrow = std::move(fit);
    std::erase_if(node.forms, [](const Form& form) { return !is_integer(form.scheme); });
    for (const auto& [form, entry] : node.narrow.forms) node.forms.push_back(form);
    if (node.forms.empty())
      node.work.int8_obstacle = "its weights suit none of the runtime's schemes";
  }

  void fit_layer(QuantizedNode& node, const ValueReader& reader, const std::vector<float>& factors,
                 const Monitor& monitor) {
    const Tensor filters = reader.layer->filters.contiguous();
    const ElementStatistics statistics = ElementStatistics::of(filters);
    if (!statistics.all_finite() || statistics.largest_magnitude() > kLargestValue) {
      node.work.int8_obstacle = "some of its weights are not finite, or nearly so";
      return;
    }
    node.weight_histogram = {
        {static_cast<float>(statistics.minimum), static_cast<float>(statistics.maximum)},
        std::vector<int64_t>(kWeightBins)};
    node.weight_histogram.add(filters.values<float>());

    const Patches& plain = *reader.patches;
    Patches equalized = plain;
    if (!factors.empty() && plain.can_judge()) {
      equalized = {equalized_patches(plain.fitting, factors),
                   equalized_patches(plain.judging, factors)};
    }
    if (!factors.empty()) add_equalized_forms(node);
    // Those with a kernel first, so that the others can share their fit.
    for (const bool has_kernel : {true, false}) {
      for (const Form& form : node.forms) {
        const WeightKey key = weight_key(form);
        if (form.has_kernel != has_kernel || !is_fitted(form) || node.weights.contains(key))
          continue;
        monitor.check();
        const int top = max_quantized_weight(form.weight_bits);
        if (!node.range_obstacle.empty()) {
          node.weights[key] = {
              round_to_nearest(filters, reader.layer->bias, top, form.has_one_scale)};
          continue;
        }
        // Compensation is the slow part, and ties the weights to this layer's inputs.
        const bool may_compensate = has_kernel && !node.shares_weights_with;
        node.weights[key] =
            fit_weights(form.equalized ? equalized_layer(*reader.layer, factors) : *reader.layer,
                        form.equalized ? equalized : plain, top, calibration_.target.isa,
                        {may_compensate, form.has_one_scale});
      }
    }
    monitor.check();
    consider_refit(node, *reader.layer, plain, {});
    if (!factors.empty()) consider_refit(node, *reader.layer, equalized, factors);
  }

  static bool wants_refit(const Form& form, bool equalized) {
    return can_refit(form) && form.has_kernel && form.equalized == equalized;
  }

  void consider_refit(QuantizedNode& node, const LinearLayer& layer, const Patches& patches,
                      std::span<const float> factors) {
    const bool equalized = !factors.empty();
    const auto form = std::ranges::find_if(
        node.forms, [&](const Form& each) { return wants_refit(each, equalized); });
    if (form == node.forms.end() || node.shares_weights_with ||
        !has_enough_to_refit(layer, patches))
      return;
    if (needs_trial(layer, patches)) {
      const auto [low, high] = model_.values[*node.inputs[0]].span(factors);
      const Quantization likely = quantization_over({kTrialWidening * low, kTrialWidening * high},
                                                    form->scheme, model_.is_symmetric);
      if (!promises_refit(equalized_layer(layer, factors), patches, likely,
                          calibration_.target.isa))
        return;
    }
    const TensorStore::Ticket ticket = store_.keep(std::array{patches.fitting, patches.judging});
    const std::scoped_lock lock(mutex_);
    candidates_.push_back({&node, equalized, ticket});
  }

  void refit_layer(const Candidate& candidate, const Monitor& monitor) {
    QuantizedNode& node = *candidate.node;
    LinearLayer layer = *LinearLayer::of(calibration_.model.graph(), *nodes_.at(node.id));
    if (candidate.equalized) layer = equalized_layer(layer, model_.values[*node.inputs[0]].factors);
    const std::vector<Tensor> kept = store_.fetch(candidate.patches);
    std::optional<LayerRefit> refit;  // Forms that differ only in their weights' bits share it.
    for (const Form& form : node.forms) {
      if (!wants_refit(form, candidate.equalized)) continue;
      monitor.check();
      const Quantization input = input_quantization(model_, node, form);
      if (!refit) refit.emplace(layer, Patches{kept[0], kept[1]}, input, calibration_.target.isa);
      std::optional<FittedWeights> fitted = refit->improve_on(
          node.weights.at(weight_key(form)).weights, max_quantized_weight(form.weight_bits),
          {.has_one_scale = form.has_one_scale});
      if (!fitted) continue;
      const std::scoped_lock lock(mutex_);
      node.refits[weight_key(form)] = {input, std::move(*fitted)};
    }
  }

  // Where equalising takes a pass over the input, each scheme's quickest form is also kept without.
  // A form with one scale is there only for its speed, and so does without it.
  static void add_equalized_forms(QuantizedNode& node) {
    std::map<Scheme, Form> plain;
    for (Form& form : node.forms) {
      if (!definition_of(form.scheme).equalizes || form.has_one_scale) continue;
      if (node.pays_to_equalize && form.has_kernel) plain[form.scheme] = form;
      form.equalized = true;
    }
    for (const auto& [scheme, form] : plain) node.forms.push_back(form);
  }

  Calibration calibration_;
  QuantizedModel& model_;
  uint64_t seed_;
  NarrowOptions narrow_options_;
  std::map<NodeId, const Node*> nodes_;
  std::vector<std::vector<QuantizedNode*>> readers_;  // By value.
  TensorStore store_;
  std::mutex mutex_;  // For the candidates, and for their nodes' refits.
  std::vector<Candidate> candidates_;
};

// Finds the values and their extremes. Returns the calibration that can watch them all.
Calibration find_extremes(const Calibration& calibration, const QuantizingOptions& options,
                          QuantizedModel& model, const Monitor& monitor) {
  monitor.report("Calibrating", 0);
  Graph watched = calibration.model.graph();
  model = find_rounded_values(watched, options);
  Calibration watching{calibration.model.for_variant(std::move(watched)), calibration.samples,
                       calibration.target};
  watching.find_ranges(model.values, monitor);
  drop_unfounded_forms(model, watching, options.is_synthetic, monitor);
  return watching;
}

void drop_obstructed_forms(QuantizedModel& model) {
  for (QuantizedNode& node : model.nodes) {
    if (!node.work.int8_obstacle.empty()) node.forms.clear();
  }
}

}  // namespace

std::set<size_t> QuantizedNode::rounded_values() const {
  std::set<size_t> values;
  if (is_exact || forms.empty()) return values;
  for (const std::optional<size_t>& input : inputs) {
    if (input) values.insert(*input);
  }
  if (output) values.insert(*output);
  return values;
}

double QuantizedModel::file_bytes(size_t index, const Form& form) const {
  // The names and attributes of the nodes that are written around it.
  constexpr double kIntegerNodeBytes = 900;
  constexpr double kNarrowNodeBytes = 300;
  constexpr double kWideningNodeBytes = 1200;
  const QuantizedNode& node = nodes[index];
  const auto rows = static_cast<double>(node.matrix.empty() ? 0 : node.matrix[0]);
  const int64_t depth = node.matrix.empty() ? 0 : node.matrix[1];
  const double weights = rows * static_cast<double>(depth);
  if (!is_quantized(form.scheme)) return weights * node.stored_bytes;
  const bool is_widened = has_groups(form.scheme) && form.widens_on_load && node.has_filters();
  const double around = (is_integer(form.scheme) ? kIntegerNodeBytes
                         : is_widened            ? kWideningNodeBytes
                                                 : kNarrowNodeBytes) +
                        (form.equalized ? static_cast<double>(depth * sizeof(float)) : 0);
  if (node.repeats_weights || (node.is_tied && !is_integer(form.scheme))) return around;
  if (has_groups(form.scheme)) return around + rows * grouped_row_bytes(form, depth);
  return around + weights * definition_of(form.scheme).weights.bits / CHAR_BIT +
         (is_integer(form.scheme) ? rows * sizeof(float) : 0);
}

double QuantizedModel::clipping_share(size_t index, const Form& form) const {
  const QuantizedNode& node = nodes[index];
  if (!is_calibrated(form.scheme) || node.is_exact) return 0;
  const SchemeDefinition& definition = definition_of(form.scheme);
  std::set<size_t> rounded =
      definition.forms_regions ? node.rounded_values() : std::set{*node.inputs[0]};
  if (form.rounds_residual) rounded.insert(*node.residual);
  double sum = 0;
  for (const size_t place : rounded) {
    const RoundedValue& value = values[place];
    const auto [seen, range] = node.has_filters() && place == node.inputs[0]
                                   ? input_range(value, form)
                                   : SeenRange{value.distribution, value.range};
    const double step = definition.headroom * std::exp2(CHAR_BIT - definition.activations.bits);
    const double clipped =
        seen.clipping_error({definition.headroom * range.low, definition.headroom * range.high});
    if (clipped > 0) sum += clipped / (step * step * seen.histogram.rounding_error(range));
  }
  return rounded.empty() ? 0 : sum / static_cast<double>(rounded.size());
}

Quantization QuantizedModel::quantization_of(size_t value, Scheme scheme, bool is_refined) const {
  const RoundedValue& rounded = values[value];
  return quantization_over(is_refined ? rounded.range : rounded.span(), scheme, is_symmetric);
}

NodePlan QuantizedModel::region_plan(const QuantizedNode& node, Scheme scheme,
                                     bool is_refined) const {
  NodePlan plan{scheme};
  for (const std::optional<size_t>& input : node.inputs) {
    plan.operands.push_back(input ? std::optional(quantization_of(*input, scheme, is_refined))
                                  : std::nullopt);
  }
  if (node.is_layer) {
    // Kernels multiply unsigned bytes by signed ones.
    const RoundedValue& second = values[*node.inputs[1]];
    plan.operands[1] = quantization_over(is_refined ? second.range : second.span(), scheme, true);
  }
  if (node.output) plan.output = quantization_of(*node.output, scheme, is_refined);
  return plan;
}

const FittedWeights& QuantizedModel::weights_of(size_t index, const Form& form) const {
  const QuantizedNode& node = nodes[index];
  const auto refit = node.refits.find(weight_key(form));
  const bool is_suited = refit != node.refits.end() && can_refit(form) &&
                         refit->second.input == input_quantization(*this, node, form);
  return is_suited ? refit->second.fitted : node.weights.at(weight_key(form));
}

NodePlan QuantizedModel::node_plan(size_t index, const Form& form) const {
  const QuantizedNode& node = nodes[index];
  NodePlan plan{form.scheme};
  if (!is_quantized(form.scheme)) return plan;
  if (is_narrow_float(form.scheme)) {
    plan.grouped = node.narrow.forms.at(form).grouped;
    if (form.equalized) plan.input_factors = node.narrow.factors;
    plan.narrows_activations = form.narrows_activations && node.has_filters();
    return plan;
  }
  if (!node.has_filters()) return region_plan(node, form.scheme, true);
  const RoundedValue& input = values[*node.inputs[0]];
  if (form.equalized) plan.input_factors = input.factors;
  plan.has_row_scales = form.has_row_scales;
  if (is_fitted(form)) plan.weights = weights_of(index, form).weights;
  if (!is_calibrated(form.scheme)) return plan;
  plan.input = input_quantization(*this, node, form);
  if (form.rounds_residual)
    plan.residual = {quantization_of(*node.residual, form.scheme, true),
                     values[*node.residual].factors};
  if (!plan.weights) return plan;
  plan.weights = with_integer_bias(std::move(*plan.weights), plan.input.scale);
  if (node.output && forms_regions(form.scheme)) {
    plan.output = quantization_of(*node.output, form.scheme, true);
    plan.output_factors = values[*node.output].factors;
  }
  return plan;
}

NodePlan QuantizedModel::plain_node_plan(size_t index, const Form& form, const Graph& graph,
                                         const Node& source) const {
  const QuantizedNode& node = nodes[index];
  if (!node.has_filters()) return region_plan(node, form.scheme, false);
  NodePlan plan{.scheme = form.scheme,
                .input = quantization_of(*node.inputs[0], form.scheme, false)};
  if (node.output) plan.output = quantization_of(*node.output, form.scheme, false);
  const LinearLayer layer = *LinearLayer::of(graph, source);
  plan.weights = with_integer_bias(
      round_to_nearest(layer.filters, layer.bias, max_quantized_weight(form.weight_bits)),
      plan.input.scale);
  return plan;
}

QuantizedModel quantize_model(const Calibration& calibration, const QuantizingOptions& options,
                              const Monitor& monitor) {
  QuantizedModel model;
  const Calibration watching = find_extremes(calibration, options, model, monitor);
  ModelFitter fitter(calibration, model, options);
  fitter.fit(monitor.part(0.15, 0.75));
  monitor.report("Calibrating", 0.75);
  watching.fill_histograms(model.values, monitor);
  monitor.report("Refitting the weights", 0.9);
  fitter.refit(monitor);
  drop_obstructed_forms(model);
  return model;
}

QuantizedModel calibrate_model(const Calibration& calibration, const QuantizingOptions& options,
                               const Monitor& monitor) {
  QuantizedModel model;
  find_extremes(calibration, options, model, monitor).fill_histograms(model.values, monitor);
  drop_obstructed_forms(model);
  return model;
}

}  // namespace assay
