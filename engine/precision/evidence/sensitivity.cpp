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
  Downstream(LossMeter& meter, NodeId layer, std::vector<size_t> samples, const Downstream* earlier,
             const Target& target,  // NOLINT(modernize-pass-by-value)
             const Monitor& monitor)
      : meter_(meter), layer_(layer), samples_(std::move(samples)), target_(target) {
    const SkeletonCompiler& model = meter.judged_model();
    const Frontier frontier = frontier_of(model.graph(), layer);
    if (frontier.layer_output == kNoValue) return;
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
      own.terms[place] = difference_term(outputs.back(), kept.back());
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
      by_sample[place] = channel_errors(actual, reference, node.op.starts_with("Conv") ? 1 : -1);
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
      const Tensor output = runner.run(std::span(kept).first(frontier_.size()))[0];
      own.terms[place] = difference_term(output, kept.back());
      if (see) see(place, output, kept.back());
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
  NodeId layer_;
  std::vector<size_t> samples_;
  Target target_;
  std::optional<SkeletonCompiler> tail_;  // Empty if no judged value depends on the layer.
  std::vector<GraphInput> frontier_;      // The tail's inputs.
  TensorStore store_;
  // For each of the samples: the tail's inputs, and then the layer's output in fp32.
  std::vector<TensorStore::Ticket> kept_;
};

// A count of operations and not a time, so that the result does not depend on the machine.
constexpr double kSensitivityMacs = 4e11;
// Besides a node's own trials: those of its ranges, and running on to the next node.
constexpr double kOtherTrials = 1.5;
constexpr size_t kFewestProbes = 4;
constexpr size_t kMostProbes = 256;
// A narrower range is tried if the histogram promises it this share of the error, and kept if at
// the outputs it leaves that share, both with the clipping that new inputs are expected to add.
constexpr double kPromisingShare = 0.8;
constexpr double kProvenShare = 0.75;
// Row scales add nodes to an export, so they must leave at most 60% of a layer's squared error.
constexpr double kRowScalesGainDb = 2.2;
// Squared losses below this are not worth a trial.
constexpr double kUnnoticedError = 1e-8;

// Those that are followed to the outputs: the first of each scheme that the runtime has a kernel
// for, or else the first that has a range to choose.
std::vector<Form> followed_forms(const NodeEvidence& node) {
  std::vector<Form> forms;
  for (const Option& option : node.options) {
    const Form& form = option.form;
    if (is_quantized(form.scheme) && (form.has_kernel || option.is_in_region()) &&
        std::ranges::count(forms, form.scheme, &Form::scheme) == 0) {
      forms.push_back(form);
    }
  }
  return forms;
}

std::vector<size_t> probe_samples(const Evidence& evidence, const QuantizedModel& model) {
  double trials = 1;
  for (size_t index = 0; index < evidence.nodes.size(); ++index) {
    if (!model.nodes[index].is_exact)
      trials += static_cast<double>(followed_forms(evidence.nodes[index]).size()) + kOtherTrials;
  }
  // On average a trial runs half of the model.
  const auto affordable = static_cast<size_t>(kSensitivityMacs / (evidence.macs() * trials / 2));
  return evenly_spread(evidence.search_samples, std::clamp(affordable, kFewestProbes, kMostProbes));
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
    if (!model.weights_of(index, form).refits) continue;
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

void measure_node(Evidence& evidence, size_t index, QuantizedModel& model, Downstream& downstream,
                  std::vector<bool>& is_settled, const Monitor& monitor) {
  NodeEvidence& node = evidence.nodes[index];
  if (model.nodes[index].may_scale_rows) choose_row_scales(node, index, model, downstream, monitor);
  if (node.is_layer) choose_refits(index, model, downstream, monitor);
  const auto record = [&](const Form& form, const NodeEffect& effect, bool is_estimate) {
    const double clipping = model.clipping_share(index, form);
    for (Option& option : node.options) {
      if (option.form != form) continue;
      option.loss = effect.at_outputs;
      option.clipping = clipping;
      for (LossColumn& column : option.loss.columns) column.clipping = option.clipping;
      // Its bounds are those that a plan of this node alone would get.
      option.loss.estimate(static_cast<double>(evidence.search_samples) /
                           static_cast<double>(std::max<size_t>(option.loss.sample_count(), 1)));
      option.snr_db = effect.snr_db;
      option.loss_is_estimate = is_estimate;
    }
  };
  const auto trial = [&](const Form& form) {
    return downstream.try_plan(model.node_plan(index, form), monitor);
  };
  const std::vector<Form> followed = followed_forms(node);
  std::map<Scheme, NodeEffect> effects;
  for (const Form& form : followed) {
    NodeEffect& effect = effects[form.scheme] = trial(form);
    // The first node that rounds a value settles it, so that no measurement goes out of date.
    for (const size_t value : model.nodes[index].rounded_values()) {
      if (!forms_regions(form.scheme) || is_settled[value]) continue;
      is_settled[value] = true;
      choose_method(model.values[value], effect, [&] { return trial(form); });
    }
    record(form, effect, false);
  }
  // The other forms differ by noise of the same kind in the same place, which the rest of the model
  // passes on in proportion. Unlike trials of their own, that keeps them in their true order.
  for (const Form& form : model.nodes[index].forms) {
    if (std::ranges::count(followed, form) > 0) continue;
    const auto known = effects.contains(form.scheme) ? effects.find(form.scheme) : effects.begin();
    const double snr_db = downstream.own_snr_db(model.node_plan(index, form), monitor);
    if (known != effects.end() && std::isfinite(known->second.snr_db - snr_db) &&
        std::isfinite(total_error(known->second))) {
      record(form,
             {scaled(known->second.at_outputs, std::pow(10, (known->second.snr_db - snr_db) / 20)),
              snr_db},
             true);
    } else {
      record(form, trial(form), false);
    }
  }
}

void explain_node(NodeEvidence& node, size_t index, const QuantizedModel& model,
                  Downstream& downstream, const Monitor& monitor) {
  const QuantizedNode& layer = model.nodes[index];
  const auto form = std::ranges::find(layer.forms, kFixedRuleScheme, &Form::scheme);
  if (!layer.is_layer || form == layer.forms.end()) return;
  node.rounding_errors =
      downstream.explain(model.node_plan(index, *form), model.values[*layer.inputs[0]],
                         layer.output ? &model.values[*layer.output] : nullptr, monitor);
}

void leave_unmeasured(NodeEvidence& node) {
  std::erase_if(node.options,
                [](const Option& option) { return is_quantized(option.form.scheme); });
  node.is_measured = false;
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
    const double shares = static_cast<double>(values.size()) + (node.is_layer ? 1 : 0);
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

void measure_sensitivities(Evidence& evidence, QuantizedModel& model, LossMeter& meter,
                           const Target& target, const SensitivityWatcher& watcher,
                           const Monitor& monitor) {
  const std::vector<size_t> probes = probe_samples(evidence, model);
  std::vector<bool> is_settled(model.values.size());
  std::unique_ptr<Downstream> downstream;
  bool goes_on = true;
  for (size_t index = 0; index < evidence.nodes.size(); ++index) {
    monitor.report("Measuring each node's effect on the outputs",
                   static_cast<double>(index) / static_cast<double>(evidence.nodes.size()));
    NodeEvidence& node = evidence.nodes[index];
    if (!node.obstacle.empty()) continue;
    // A step is a layer, with the nodes up to the next one.
    if (goes_on && node.is_layer && watcher.may_go_on) goes_on = watcher.may_go_on();
    if (!goes_on) leave_unmeasured(node);
    if (!goes_on || model.nodes[index].is_exact) continue;
    downstream =
        std::make_unique<Downstream>(meter, node.id, probes, downstream.get(), target, monitor);
    measure_node(evidence, index, model, *downstream, is_settled, monitor);
    explain_node(node, index, model, *downstream, monitor);
    if (watcher.on_measured) watcher.on_measured(node);
  }
  evidence.roundings = find_shared_roundings(evidence, model);
}

}  // namespace assay
