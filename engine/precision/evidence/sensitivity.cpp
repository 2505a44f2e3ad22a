#include <algorithm>
#include <cmath>
#include <set>

#include "assay/rewrites/rewrites.h"
#include "engine/precision/evidence/measurement.h"
#include "engine/precision/evidence/rounding_errors.h"
#include "engine/precision/loss/loss_meter.h"
#include "engine/precision/loss/output_loss.h"

namespace assay {
namespace {

/// What running one node otherwise does to the model.
struct NodeEffect {
  MeasuredLoss at_outputs{};
  double snr_db = std::numeric_limits<double>::infinity();  ///< Of the layer's own output.
};

constexpr int64_t kKeptBytes = int64_t{256} << 20;
constexpr int64_t kFewestKeptSamples = 4;

struct Frontier {
  ValueId layer_output = kNoValue;
  /// What the affected nodes read, or is judged, and the layer does not affect.
  std::vector<ValueId> values{};
  bool is_convolution = false;
};

// A layer inside a branch affects all that its If makes.
Frontier frontier_of(const Graph& graph, NodeId layer) {
  Frontier frontier;
  std::vector<bool> affected(graph.values.size());
  std::vector<ValueId> needed = graph.outputs;
  for (const Node& outer : graph.nodes) {
    const std::vector<ValueId> reads = outer.reads();
    bool is_affected = std::ranges::any_of(reads, [&](ValueId value) { return affected[value]; });
    const std::span whole(&outer, 1);
    for_each_node(whole, [&](const Node& node) {
      if (node.id != layer) return;
      frontier.layer_output = node.outputs[0];
      frontier.is_convolution = node.op.starts_with("Conv");
      is_affected = true;
    });
    if (!is_affected) continue;
    needed.insert(needed.end(), reads.begin(), reads.end());
    for_each_node(whole, [&](const Node& node) {
      for (const ValueId value : node.outputs) {
        if (value != kNoValue) affected[value] = true;
      }
    });
  }
  for (const ValueId value : needed) {
    if (affected[value] || graph.constant(value) != nullptr) continue;
    affected[value] = true;  // So that it is listed once.
    frontier.values.push_back(value);
  }
  return frontier;
}

double snr_db_of(const LossColumn& own) { return -20 * std::log10(own.value()); }

/// Runs once all that one layer cannot affect, and then for each trial only the layer and what lies
/// downstream of it.
class Downstream {
 public:
  /// `samples` are indices into the meter's. If what it must keep of them is very large, it uses
  /// only the first few. It runs on from what `earlier` has kept of the same samples, if it can.
  Downstream(LossMeter& meter, const Padding& padding, NodeId layer, std::vector<size_t> samples,
             const Downstream* earlier,
             const Target& target,  // NOLINT(modernize-pass-by-value)
             const Monitor& monitor)
      : meter_(meter),
        padding_(padding),
        layer_(layer),
        samples_(std::move(samples)),
        target_(target) {
    const SkeletonCompiler& model = meter.judged_model();
    const Frontier frontier = frontier_of(model.graph(), layer);
    if (frontier.layer_output == kNoValue) return;
    if (frontier.is_convolution) channel_axis_ = 1;
    std::vector<ValueId> wanted = frontier.values;
    wanted.push_back(frontier.layer_output);
    if (earlier != nullptr && earlier->kept_.empty()) earlier = nullptr;
    auto run_head = head_for(wanted, earlier, monitor);
    const std::vector<Tensor> first = run_head(0);
    int64_t bytes = 1;
    for (const Tensor& tensor : first) bytes += tensor.layout().bytes();
    samples_.resize(
        std::min(std::ssize(samples_), std::max(kKeptBytes / bytes, kFewestKeptSamples)));
    if (earlier != nullptr && earlier->kept_.size() < samples_.size())
      run_head = head_for(wanted, nullptr, monitor);
    kept_.resize(samples_.size());
    parallel_for(std::ssize(samples_), target.threads, [&](int64_t place, int /*worker*/) {
      kept_[place] = store_.keep(place == 0 ? first : run_head(place));
    });

    for (size_t i = 0; i < frontier.values.size(); ++i)
      frontier_.push_back({frontier.values[i], first[i].dtype()});
    Graph tail = model.graph();
    tail.inputs = frontier_;
    std::vector<ValueId> outputs = tail.outputs;
    outputs.push_back(frontier.layer_output);
    tail_ = model.for_variant(cut(std::move(tail), std::move(outputs)));
  }

  NodeEffect try_plan(const NodePlan& plan, const Monitor& monitor) {
    if (!tail_) return {};
    SampleRunner runner(*tail_, {"", {{layer_, plan}}}, target_);
    LossColumn own{std::vector<LossTerm>(samples_.size())};
    const auto outputs_of = [&](size_t sample) {
      const size_t place = std::ranges::lower_bound(samples_, sample) - samples_.begin();
      const std::vector<Tensor> kept = store_.fetch(kept_[place]);
      std::vector<Tensor> outputs = located_at(meter_.samples()[sample].origin, [&] {
        return runner.run(std::span(kept).first(frontier_.size()));
      });
      own.terms[place] = difference_term(real(outputs.back(), place), real(kept.back(), place));
      return outputs;
    };
    MeasuredLoss at_outputs = meter_.judge(samples_, outputs_of, monitor);
    return {std::move(at_outputs), snr_db_of(own)};
  }

  /// Runs only the layer itself.
  double own_snr_db(const NodePlan& plan, const Monitor& monitor) {
    return tail_ ? snr_db_of(run_alone(plan, {}, {}, monitor)) : NodeEffect().snr_db;
  }

  /// Runs only the layer, several times. Empty unless it reads `input` just once, from outside any
  /// branch, since only then can that be rounded apart from the weights.
  std::optional<RoundingErrors> explain(const NodePlan& plan, const RoundedValue& input,
                                        const RoundedValue* output, const Monitor& monitor) {
    if (!tail_) return std::nullopt;
    const Node& node = *tail_->graph().nodes_by_id().at(layer_);
    const size_t fed =
        std::ranges::find(frontier_, node.input(0), &GraphInput::value) - frontier_.begin();
    if (fed == frontier_.size() || std::ranges::count(node.inputs, node.input(0)) > 1)
      return std::nullopt;
    const auto sum_of = [](const LossColumn& column, double LossTerm::* part) {
      double sum = 0;
      for (const LossTerm& term : column.terms) sum += term.*part;
      return sum;
    };
    const auto in_floats = [&](bool rounds) {
      const auto edit = [&](std::vector<Tensor>& kept) {
        kept[fed] = as_layer_sees(kept[fed], plan, input.channel_axis.value_or(0), rounds);
      };
      return sum_of(run_alone({}, edit, {}, monitor), &LossTerm::error);
    };
    std::vector<std::vector<double>> by_sample(samples_.size());
    const auto see = [&](size_t place, const Tensor& actual, const Tensor& reference) {
      by_sample[place] = channel_errors(actual, reference, channel_axis_);
    };
    const LossColumn own = run_alone(plan, {}, see, monitor);
    ErrorStages stages{.input = in_floats(true), .sums = sum_of(own, &LossTerm::error)};
    if (input.distribution.histogram.clip_rate(input.range) > 0) stages.clipped = in_floats(false);
    stages.weights = stages.sums;
    if (plan.output) {
      NodePlan unrounded = plan;
      unrounded.output.reset();
      unrounded.output_factors.clear();
      stages.weights = sum_of(run_alone(unrounded, {}, {}, monitor), &LossTerm::error);
    }

    RoundingErrors errors{.input_scale = plan.input.scale};
    attribute_errors(stages, outlier_ratio(input, plan.input_factors),
                     output != nullptr ? outlier_ratio(*output, plan.output_factors) : 1, errors);
    std::vector<double> by_channel;
    for (size_t place = 0; place < samples_.size(); ++place) {
      by_channel.resize(std::max(by_channel.size(), by_sample[place].size()));
      std::ranges::transform(by_sample[place], by_channel, by_channel.begin(), std::plus());
      if (own.value_of(place) <= errors.worst_sample_error) continue;
      errors.worst_sample_error = own.value_of(place);
      errors.worst_sample = meter_.samples()[samples_[place]].origin;
    }
    list_channels(by_channel, sum_of(own, &LossTerm::weight), errors);
    return errors;
  }

 private:
  using Head = std::function<std::vector<Tensor>(size_t place)>;

  Tensor real(const Tensor& output, size_t place) const {
    return with_all_channels(padding_, output, tail_->graph().outputs.back(), samples_[place],
                             channel_axis_);
  }

  // The errors of the layer's own output. `edit` may change what is fed, and `see` gets each output
  // beside fp32's. Either may be empty.
  LossColumn run_alone(const NodePlan& plan, const std::function<void(std::vector<Tensor>&)>& edit,
                       const std::function<void(size_t, const Tensor&, const Tensor&)>& see,
                       const Monitor& monitor) {
    SampleRunner runner(tail_->for_variant(cut(tail_->graph(), {tail_->graph().outputs.back()})),
                        {"", {{layer_, plan}}}, target_);
    LossColumn own{std::vector<LossTerm>(samples_.size())};
    parallel_for(std::ssize(samples_), target_.threads, [&](int64_t place, int /*worker*/) {
      monitor.check();
      std::vector<Tensor> kept = store_.fetch(kept_[place]);
      if (edit) edit(kept);
      const Tensor output = real(runner.run(std::span(kept).first(frontier_.size()))[0], place);
      const Tensor reference = real(kept.back(), place);
      own.terms[place] = difference_term(output, reference);
      if (see) see(place, output, reference);
    });
    return own;
  }

  // Gives the `wanted` values for the sample at each place.
  Head head_for(const std::vector<ValueId>& wanted, const Downstream* earlier,
                const Monitor& monitor) const {
    const SkeletonCompiler& model = meter_.judged_model();
    const std::vector<GraphInput>& inputs = model.graph().inputs;
    std::vector<GraphInput> starts;
    if (earlier != nullptr) starts = earlier->frontier_;
    std::erase_if(starts, [&](const GraphInput& start) {
      return std::ranges::count(inputs, start.value, &GraphInput::value) > 0;
    });
    const SkeletonCompiler head = model.for_variant(cut(model.graph(), wanted, starts));
    return [=, this, &monitor,
            runner = std::make_shared<SampleRunner>(head, Plan{}, target_)](size_t place) {
      monitor.check();
      const Sample& sample = meter_.samples()[samples_[place]];
      std::map<ValueId, Tensor> known;
      const auto learn = [&](const std::vector<GraphInput>& values,
                             const std::vector<Tensor>& tensors) {
        for (size_t i = 0; i < values.size(); ++i) known[values[i].value] = tensors[i];
      };
      learn(inputs, sample.inputs());
      if (earlier != nullptr)
        learn(earlier->frontier_, earlier->store_.fetch(earlier->kept_[place]));
      std::vector<Tensor> fed;
      for (const GraphInput& input : head.graph().inputs) fed.push_back(known.at(input.value));
      return located_at(sample.origin, [&] { return runner->run(fed); });
    };
  }

  LossMeter& meter_;
  const Padding& padding_;  // For every node's output.
  NodeId layer_;
  int channel_axis_ = -1;  // Of its output.
  std::vector<size_t> samples_;
  Target target_;
  std::optional<SkeletonCompiler> tail_;  // Empty if no judged value depends on the layer.
  std::vector<GraphInput> frontier_;      // The tail's inputs.
  TensorStore store_;
  // For each of the samples: the tail's inputs, and then the layer's output in fp32.
  std::vector<TensorStore::Ticket> kept_;
};

// A count of operations and not a time, so that the result does not depend on the machine.
constexpr double kSensitivityMacs = 3e11;
// Besides a node's own trials: those of its ranges, and running on to the next node.
constexpr double kOtherTrials = 0.5;
constexpr size_t kFewestProbes = 4;
constexpr size_t kMostProbes = 256;
// With so many values in its outputs, one sample is already an average.
constexpr int64_t kManyOutputValues = 1 << 14;
constexpr size_t kFewestLargeProbes = 2;
// Where there is time for this many samples even so, each integer scheme gets a run of its own.
constexpr size_t kAmpleProbes = 16;
// Past this, the outputs' error no longer grows in proportion to a layer's own.
constexpr double kSaturatedError = 0.02;
// A narrower range is tried if the histogram promises it this share of the error, and kept if at
// the outputs it leaves that share, both with the clipping that new inputs are expected to add.
constexpr double kPromisingShare = 0.8;
constexpr double kProvenShare = 0.75;
// Row scales add nodes to an export, so they must leave at most 60% of a layer's squared error.
constexpr double kRowScalesGainDb = 2.2;
// Squared losses below this are not worth a trial.
constexpr double kUnnoticedError = 1e-8;

// The first of each integer scheme that the runtime has a kernel for, or else the first that has a
// range to choose. That one goes first.
std::vector<Form> leading_integer_forms(const NodeEvidence& node) {
  std::vector<Form> forms;
  for (const Option& option : node.options) {
    const Form& form = option.form;
    if (is_integer(form.scheme) && (form.has_kernel || option.is_in_region()) &&
        std::ranges::count(forms, form.scheme, &Form::scheme) == 0) {
      forms.push_back(form);
    }
  }
  std::ranges::stable_sort(forms, {}, [](const Form& form) {
    return std::pair(!forms_regions(form.scheme), scheme_bits(form.scheme));
  });
  return forms;
}

// A run to the outputs costs half the model, for every node. So a large model gets one or two, and
// the other forms are ranked by the errors of the node's own output, which cost only the node.
struct TrialPlan {
  std::vector<size_t> probes;
  bool follows_all = false;  ///< Each integer scheme, and one that multiplies floats.

  // Rounded weights and rounded inputs put their errors in different rows. That matters only where
  // both kinds of scheme stand a chance.
  bool follows_floats(const Evidence& evidence, const QuantizedNode& node) const {
    constexpr int64_t kFewRows = 8;
    return follows_all || evidence.is_sized() ||
           (!node.matrix.empty() && node.work.macs <= kFewRows * node.matrix[0] * node.matrix[1]);
  }
};

int64_t output_values_of(const LossMeter& meter, const Target& target) {
  int64_t values = 0;
  for (const Tensor& output :
       SampleRunner(meter.judged_model(), {}, target).run(meter.samples()[0].inputs()))
    values += output.size();
  return values;
}

Padding padding_of_nodes(const Evidence& evidence, const LossMeter& meter, const Target& target,
                         const Monitor& monitor) {
  const std::map<NodeId, const Node*> nodes = meter.judged_model().graph().nodes_by_id();
  std::vector<ValueId> outputs;
  for (const NodeEvidence& node : evidence.nodes) {
    if (nodes.contains(node.id) && nodes.at(node.id)->outputs[0] != kNoValue)
      outputs.push_back(nodes.at(node.id)->outputs[0]);
  }
  return {meter.judged_model(), outputs, meter.samples(), target, monitor};
}

TrialPlan plan_trials(const Evidence& evidence, const QuantizedModel& model,
                      int64_t output_values) {
  const auto affordable = [&](const TrialPlan& plan) {
    double trials = 1;
    for (size_t index = 0; index < evidence.nodes.size(); ++index) {
      const QuantizedNode& node = model.nodes[index];
      if (node.is_exact || node.forms.empty()) continue;
      const size_t integers = leading_integer_forms(evidence.nodes[index]).size();
      const bool has_floats = !node.narrow.forms.empty() && plan.follows_floats(evidence, node);
      trials += static_cast<double>(plan.follows_all ? integers : std::min<size_t>(integers, 1)) +
                (has_floats ? 1 : 0) + kOtherTrials;
    }
    // On average a trial runs half of the model.
    return static_cast<size_t>(kSensitivityMacs / (evidence.macs() * trials / 2));
  };
  TrialPlan plan{{}, true};
  plan.follows_all = affordable(plan) >= std::min(kAmpleProbes, evidence.search_samples);
  const size_t fewest = output_values >= kManyOutputValues ? kFewestLargeProbes : kFewestProbes;
  plan.probes =
      evenly_spread(evidence.search_samples, std::clamp(affordable(plan), fewest, kMostProbes));
  return plan;
}

double total_error(const NodeEffect& effect) {
  double total = 0;
  for (const LossColumn& column : effect.at_outputs.error_columns) total += column.error();
  return total;
}

// `best` is what `trial` gives with the value's present method.
void choose_method(RoundedValue& value, NodeEffect& best,
                   const std::function<NodeEffect()>& trial) {
  const Distribution& seen = value.distribution;
  const double widest_error = seen.error(value.range);
  const auto expected_error = [&](const NodeEffect& effect) {
    return total_error(effect) *
           (1 + seen.clipping_error(value.range) / seen.histogram.rounding_error(value.range));
  };
  for (const RangeMethod method : {RangeMethod::Mse, RangeMethod::Percentile}) {
    if (total_error(best) < kUnnoticedError ||
        seen.error(seen.range(method)) >= kPromisingShare * widest_error) {
      continue;
    }
    const RangeMethod before = value.method;
    const double least = expected_error(best);
    value.use_method(method);
    NodeEffect effect = trial();
    if (expected_error(effect) < kProvenShare * least) {
      best = std::move(effect);
    } else {
      value.use_method(before);
    }
  }
}

void choose_row_scales(NodeEvidence& node, size_t index, QuantizedModel& model,
                       Downstream& downstream, const Monitor& monitor) {
  const auto snr_db = [&](const Form& form) {
    return downstream.own_snr_db(model.node_plan(index, form), monitor);
  };
  for (Form& form : model.nodes[index].forms) {
    if (!finds_range_each_run(form.scheme)) continue;
    Form finer = form;
    finer.has_row_scales = true;
    if (!(snr_db(finer) > snr_db(form) + kRowScalesGainDb)) continue;
    for (Option& option : node.options) {
      if (option.form == form) option.form = finer;
    }
    form = finer;
  }
}

// A refit has cut its layer's own error, but may have moved it to where the outputs mind it more.
void choose_refits(size_t index, QuantizedModel& model, Downstream& downstream,
                   const Monitor& monitor) {
  auto& refits = model.nodes[index].refits;
  for (const Form& form : model.nodes[index].forms) {
    if (!refits.contains(weight_key(form)) || !forms_regions(form.scheme) ||
        !model.weights_of(index, form).refits)
      continue;
    const auto error = [&] {
      return total_error(downstream.try_plan(model.node_plan(index, form), monitor));
    };
    const double with_refit = error();
    auto refit = refits.extract(weight_key(form));
    if (with_refit < kHelpfulShare * error()) refits.insert(std::move(refit));
  }
}

// As if each element's error was `factor` times as large.
MeasuredLoss scaled(MeasuredLoss loss, double factor) {
  for (std::vector<LossColumn>* columns : {&loss.columns, &loss.error_columns}) {
    for (LossColumn& column : *columns) {
      const bool is_counted = column.scale == LossScale::Answers;
      for (LossTerm& term : column.terms) {
        term.error =
            is_counted ? std::min(term.error * factor, term.weight) : term.error * factor * factor;
        term.borderline_error *= factor * factor;
      }
    }
  }
  return loss;
}

class NodeMeter {
 public:
  NodeMeter(Evidence& evidence, size_t index, QuantizedModel& model, Downstream& downstream,
            const Monitor& monitor)
      : evidence_(evidence),
        node_(evidence.nodes[index]),
        index_(index),
        model_(model),
        own_(model.nodes[index]),
        downstream_(downstream),
        monitor_(monitor) {}

  // `is_settled` marks the values whose range methods have been chosen.
  void measure_integers(const TrialPlan& plan, const std::vector<bool>& is_settled) {
    if (own_.may_scale_rows) choose_row_scales(node_, index_, model_, downstream_, monitor_);
    if (own_.has_filters()) choose_refits(index_, model_, downstream_, monitor_);
    std::set<Form> followed;
    for (const Form& form : leading_integer_forms(node_)) {
      if (!plan.follows_all && latest_ && total_error(*latest_) < kSaturatedError) break;
      NodeEffect effect = trial(form);
      for (const size_t value : own_.rounded_values()) {
        if (forms_regions(form.scheme) && !is_settled[value])
          choose_method(model_.values[value], effect, [&] { return trial(form); });
      }
      record(form, effect, false);
      followed.insert(form);
      if (!latest_ || total_error(*latest_) >= kSaturatedError) latest_ = effect;
      effects_[form.scheme] = std::move(effect);
    }
    for (const Form& form : own_.forms) {
      if (!is_integer(form.scheme) || followed.contains(form)) continue;
      const auto same = effects_.find(form.scheme);
      estimate(form, same != effects_.end() ? std::optional(same->second) : latest_);
    }
  }

  // Fitting has compared these forms on the same patches, so one of them gives the scale for all.
  void measure_floats(const TrialPlan& plan) {
    std::vector<std::pair<Form, FormError>> forms;
    forms.reserve(own_.narrow.forms.size());
    for (const auto& [form, entry] : own_.narrow.forms) forms.emplace_back(form, entry.error);
    std::ranges::stable_sort(forms, std::greater<>(),
                             [](const auto& one) { return one.second.seen; });
    std::optional<std::pair<NodeEffect, double>> known;  // With its form's own error.
    for (const auto& [form, error] : forms) {
      // An estimate holds only for errors so much smaller that a second look would be no wiser.
      const bool is_saturated =
          known && !(total_error(known->first) < kRuinedError) &&
          (error.seen < known->second / kFarSmaller || !std::isfinite(total_error(known->first)));
      if (known && known->second > 0 && !is_saturated) {
        const double factor = std::sqrt(error.seen / known->second);
        record(form,
               {scaled(known->first.at_outputs, factor),
                known->first.snr_db - 20 * std::log10(factor)},
               true);
      } else {
        const bool is_followed = known || plan.follows_floats(evidence_, own_);
        known = {estimate(form, is_followed ? std::nullopt : latest_), error.seen};
      }
      for (Option& option : node_.options) {
        if (option.form == form && error.seen > 0) option.overfit = error.fresh / error.seen - 1;
      }
    }
  }

 private:
  static constexpr double kRuinedError = 10 * kSaturatedError;
  static constexpr double kFarSmaller = 16;

  NodeEffect trial(const Form& form) {
    return downstream_.try_plan(model_.node_plan(index_, form), monitor_);
  }

  // Forms differ by noise in the same place, which the rest of the model passes on in proportion.
  // Unlike trials of their own, that keeps them in their true order. With nothing `known` to go by,
  // it takes a trial.
  NodeEffect estimate(const Form& form, const std::optional<NodeEffect>& known) {
    const bool can_scale =
        known && std::isfinite(known->snr_db) && std::isfinite(total_error(*known));
    const double snr_db =
        can_scale ? downstream_.own_snr_db(model_.node_plan(index_, form), monitor_) : 0;
    const bool is_estimate = can_scale && std::isfinite(snr_db);
    NodeEffect effect =
        is_estimate
            ? NodeEffect{scaled(known->at_outputs, std::pow(10, (known->snr_db - snr_db) / 20)),
                         snr_db}
            : trial(form);
    record(form, effect, is_estimate);
    return effect;
  }

  void record(const Form& form, const NodeEffect& effect, bool is_estimate) {
    const double clipping = model_.clipping_share(index_, form);
    MeasuredLoss loss = effect.at_outputs;
    for (LossColumn& column : loss.columns) column.clipping = clipping;
    // Its bounds are those that a plan of this node alone would get.
    loss.estimate(static_cast<double>(evidence_.search_samples) /
                  static_cast<double>(std::max<size_t>(loss.sample_count(), 1)));
    for (Option& option : node_.options) {
      if (option.form != form) continue;
      option.loss = loss;
      option.clipping = clipping;
      option.snr_db = effect.snr_db;
      option.loss_is_estimate = is_estimate;
    }
  }

  const Evidence& evidence_;
  NodeEvidence& node_;
  size_t index_;
  QuantizedModel& model_;
  const QuantizedNode& own_;
  Downstream& downstream_;
  const Monitor& monitor_;
  std::map<Scheme, NodeEffect> effects_;
  std::optional<NodeEffect> latest_;  // The first that is not saturated, or else the last.
};

void explain_node(NodeEvidence& node, size_t index, const QuantizedModel& model,
                  Downstream& downstream, const Monitor& monitor) {
  const QuantizedNode& layer = model.nodes[index];
  const auto form = std::ranges::find(layer.forms, kFixedRuleScheme, &Form::scheme);
  if (!layer.has_filters() || form == layer.forms.end()) return;
  node.rounding_errors =
      downstream.explain(model.node_plan(index, *form), model.values[*layer.inputs[0]],
                         layer.output ? &model.values[*layer.output] : nullptr, monitor);
}

void leave_unmeasured(NodeEvidence& node) {
  std::erase_if(node.options,
                [](const Option& option) { return is_quantized(option.form.scheme); });
  node.is_measured = false;
  node.rounding.reset();
  node.rounding_errors.reset();
  node.obstacle = "it was not measured";
}

// A node's error is taken as equal shares, for its weights and each value that it rounds. The least
// share of any node that rounds a value is what they have in common.
std::vector<SharedRounding> find_shared_roundings(const Evidence& evidence,
                                                  const QuantizedModel& model) {
  std::vector<SharedRounding> roundings(model.values.size());
  for (size_t index = 0; index < evidence.nodes.size(); ++index) {
    const NodeEvidence& node = evidence.nodes[index];
    const std::set<size_t> values = model.nodes[index].rounded_values();
    const double shares = static_cast<double>(values.size()) + (node.has_filters() ? 1 : 0);
    for (const size_t value : values) {
      SharedRounding& rounding = roundings[value];
      rounding.nodes.push_back(index);
      for (const Option& option : node.options) {
        if (!option.is_in_region()) continue;
        if (rounding.errors.empty()) rounding.errors.assign(option.loss.errors.size(), 1);
        for (size_t part = 0; part < rounding.errors.size(); ++part) {
          const double own = part < option.loss.errors.size() ? option.loss.errors[part] : 0;
          rounding.errors[part] = std::min(rounding.errors[part], own / shares);
        }
      }
    }
  }
  std::erase_if(roundings,
                [](const SharedRounding& rounding) { return rounding.nodes.size() < 2; });
  return roundings;
}

}  // namespace

void measure_sensitivities(Evidence& evidence, QuantizedModel& model, LossMeter& meter, size_t done,
                           const Target& target, const SensitivityWatcher& watcher,
                           const Monitor& monitor) {
  std::optional<TrialPlan> plan;
  Padding padding;
  std::vector<bool> is_settled(model.values.size());
  std::unique_ptr<Downstream> downstream;
  bool goes_on = true;
  for (size_t index = 0; index < evidence.nodes.size(); ++index) {
    // Later nodes have less of the model after them.
    const double left = 1 - static_cast<double>(index) / static_cast<double>(evidence.nodes.size());
    monitor.report("Measuring each node's effect on the outputs", 1 - left * (1 + left) / 2);
    NodeEvidence& node = evidence.nodes[index];
    if (!node.obstacle.empty()) continue;
    // A step is a layer, with the nodes up to the next one.
    if (goes_on && node.is_layer && watcher.may_go_on) goes_on = watcher.may_go_on();
    if (!goes_on) leave_unmeasured(node);
    if (!goes_on || model.nodes[index].is_exact) continue;
    if (index >= done) {
      if (!plan) {
        plan = plan_trials(evidence, model, output_values_of(meter, target));
        padding = padding_of_nodes(evidence, meter, target, monitor);
      }
      downstream = std::make_unique<Downstream>(meter, padding, node.id, plan->probes,
                                                downstream.get(), target, monitor);
      NodeMeter own(evidence, index, model, *downstream, monitor);
      own.measure_integers(*plan, is_settled);
      own.measure_floats(*plan);
      explain_node(node, index, model, *downstream, monitor);
      if (watcher.on_progress) watcher.on_progress(index + 1);
    }
    // The first node that rounds a value settles it, so that no measurement goes out of date.
    if (node.find(kFixedRuleScheme)) {
      for (const size_t value : model.nodes[index].rounded_values()) is_settled[value] = true;
    }
    if (watcher.on_measured) watcher.on_measured(node);
  }
  evidence.roundings = find_shared_roundings(evidence, model);
}

}  // namespace assay
