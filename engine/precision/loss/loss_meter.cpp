#include "assay/precision/loss/loss_meter.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>
#include <numeric>

#include "assay/precision/loss/output_loss.h"
#include "assay/rewrites/rewrites.h"

namespace assay {
namespace {

constexpr int64_t kStoredReferenceBytes = int64_t{512} << 20;
constexpr size_t kWorstSamples = 3;

// Places in the columns, by the largest share that each has of any column's weight.
std::vector<size_t> worst_places(const std::vector<LossColumn>& columns) {
  std::vector<double> shares(columns.front().terms.size());
  for (const LossColumn& column : columns) {
    double weight = 0;
    for (const LossTerm& term : column.terms) weight += term.weight;
    for (size_t place = 0; place < shares.size() && weight > 0; ++place) {
      shares[place] = std::max(shares[place], column.terms[place].error / weight);
    }
  }
  std::vector<size_t> places(shares.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, std::greater<>(), [&](size_t place) { return shares[place]; });
  places.resize(std::min(places.size(), kWorstSamples));
  return places;
}

// Seeing no answer change in n does not prove that none will: by the rule of succession, the next
// one does with a chance of 1 / (n + 2).
LossEstimate estimate_answers(const LossColumn& answers) {
  double count = 0;
  for (const LossTerm& term : answers.terms) count += term.weight;
  LossEstimate estimate = answers.estimate();
  estimate.unseen = 1 / (count + 2);
  estimate.upper_bound = std::max(estimate.upper_bound, estimate.unseen);
  return estimate;
}

}  // namespace

std::vector<ValueId> judged_values(const Graph& graph, std::span<const ValueId> outputs,
                                   LossMetric metric) {
  if (metric == LossMetric::L2) return judged_parts(graph, outputs);
  std::vector<ValueId> values(outputs.begin(), outputs.end());
  // Labels speak of the first output.
  if (metric == LossMetric::Accuracy) {
    std::erase_if(values, [&](ValueId value) { return value != graph.outputs.front(); });
  }
  for (ValueId& value : values) value = with_channels_first(graph, value);
  return values;
}

LossMeter::LossMeter(const SkeletonCompiler& model, const Plan& baseline,
                     std::span<const Sample> samples, LossMetric metric, const Target& target,
                     const Monitor& monitor)
    : compiler_(model.for_variant(
          cut(model.graph(), judged_values(model.graph(), model.graph().outputs, metric)))),
      baseline_(compiler_, baseline, target),
      samples_(samples),
      metric_(metric),
      target_(target),
      references_(samples.size()) {
  const std::vector<bool> may_change = values_after_layers(compiler_.graph());
  for (const ValueId value : compiler_.graph().outputs) {
    parts_.push_back({.may_change = may_change[value]});
  }
  std::mutex mutex;
  std::atomic<int64_t> stored_bytes = 0;
  baseline_.run(samples, monitor, [&](size_t sample, std::vector<Tensor> outputs) {
    require_judgeable(sample, outputs);
    for (size_t part = 0; part < outputs.size(); ++part) {
      stored_bytes += outputs[part].layout().bytes();
      const std::scoped_lock lock(mutex);
      // A part inside a branch is an empty float32 for the samples that do not take it.
      if (!is_floating(outputs[part].dtype())) parts_[part].is_float = false;
      if (metric != LossMetric::L2 && has_answers(outputs[part])) parts_[part].uses_metric = true;
    }
    if (stored_bytes <= kStoredReferenceBytes) references_[sample] = store_.keep(outputs);
  });
  if (metric != LossMetric::L2 && std::ranges::none_of(parts_, &Part::uses_metric)) {
    refuse("no output that the metric judges has classes to choose from: use the l2 metric");
  }
}

void LossMeter::require_judgeable(size_t sample, const std::vector<Tensor>& reference) const {
  for (size_t part = 0; part < reference.size(); ++part) {
    if (std::isnan(difference_term(reference[part], reference[part]).error)) {
      const Graph& judged = compiler_.graph();
      refuse("in fp32 the model gives NaN in \"{}\", so no loss can be measured",
             judged.values[judged.outputs[part]].name);
    }
    if (metric_ != LossMetric::L2 && has_answers(reference[part])) {
      metric_term(sample, reference[part], reference[part]);
    }
  }
}

std::vector<Tensor> LossMeter::reference_of(size_t sample) {
  const TensorStore::Ticket& ticket = references_[sample];
  return ticket.layouts != nullptr ? store_.fetch(ticket)
                                   : baseline_.run(samples_[sample].inputs());
}

LossTerm LossMeter::metric_term(size_t sample, const Tensor& actual,
                                const Tensor& reference) const {
  return metric_ == LossMetric::Top1 ? top1_term(actual, reference)
                                     : accuracy_term(actual, reference, samples_[sample].labels);
}

MeasuredLoss LossMeter::measure(const Plan& plan, const Monitor& monitor, size_t most_samples) {
  auto runner = std::make_unique<SampleRunner>(compiler_, plan, target_);
  MeasuredLoss measured = judge(
      evenly_spread(samples_.size(), most_samples),
      [&](size_t sample) {
        return located_at(samples_[sample].origin,
                          [&] { return runner->run(samples_[sample].inputs()); });
      },
      monitor);
  latest_ = std::move(runner);
  return measured;
}

MeasuredLoss LossMeter::judge(std::span<const size_t> samples, const Producer& outputs_of,
                              const Monitor& monitor) {
  std::vector<LossColumn> differences(parts_.size(), {std::vector<LossTerm>(samples.size())});
  std::vector<LossColumn> answers(parts_.size(), {std::vector<LossTerm>(samples.size()), false});
  parallel_for(std::ssize(samples), target_.threads, [&](int64_t place, int /*worker*/) {
    monitor.check();
    const size_t sample = samples[place];
    std::vector<Tensor> outputs = outputs_of(sample);
    located_at(samples_[sample].origin, [&] {
      const std::vector<Tensor> reference = reference_of(sample);
      for (size_t part = 0; part < reference.size(); ++part) {
        outputs.at(part) = outputs.at(part).cast(reference[part].dtype());
        differences[part].terms[place] = difference_term(outputs[part], reference[part]);
        if (!parts_[part].uses_metric) continue;
        answers[part].terms[place] = metric_term(sample, outputs[part], reference[part]);
      }
    });
  });
  MeasuredLoss measured;
  for (size_t part = 0; part < differences.size(); ++part) {
    differences[part].squared = parts_[part].is_float;
    const LossEstimate l2 = differences[part].estimate();
    measured.errors.push_back(l2.value * l2.value);
    const LossColumn& judged = parts_[part].uses_metric ? answers[part] : differences[part];
    const bool counts_answers = !judged.squared && parts_[part].may_change;
    measured.parts.push_back(counts_answers ? estimate_answers(judged) : judged.estimate());
  }
  measured.loss = worst_loss(measured.parts);
  measured.worst_samples = worst_places(differences);
  for (size_t& place : measured.worst_samples) place = samples[place];
  return measured;
}

}  // namespace assay
