#include "assay/precision/loss_meter.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>

#include "assay/precision/output_loss.h"
#include "assay/rewrites/rewrites.h"

namespace assay {
namespace {

constexpr int64_t kHeldReferenceBytes = int64_t{96} << 20;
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
      references_(samples.size()),
      is_float_(compiler_.graph().outputs.size(), true) {
  std::mutex mutex;
  int64_t held_bytes = 0;
  baseline_.run(samples, monitor, [&](size_t sample, std::vector<Tensor> outputs) {
    require_judgeable(sample, outputs);
    const std::scoped_lock lock(mutex);
    for (size_t part = 0; part < outputs.size(); ++part) {
      // A part inside a branch is an empty float32 for the samples that do not take it.
      if (!is_floating(outputs[part].dtype())) is_float_[part] = false;
      held_bytes += outputs[part].layout().bytes();
    }
    if (held_bytes <= kHeldReferenceBytes) references_[sample] = std::move(outputs);
  });
}

void LossMeter::require_judgeable(size_t sample, const std::vector<Tensor>& reference) const {
  for (size_t part = 0; part < reference.size(); ++part) {
    if (std::isnan(difference_term(reference[part], reference[part]).error)) {
      const Graph& judged = compiler_.graph();
      refuse("in fp32 the model gives NaN in \"{}\", so no loss can be measured",
             judged.values[judged.outputs[part]].name);
    }
    if (metric_ != LossMetric::L2) metric_term(sample, reference[part], reference[part]);
  }
}

std::vector<Tensor> LossMeter::reference_of(size_t sample) {
  return references_[sample].empty() ? baseline_.run(samples_[sample].inputs())
                                     : references_[sample];
}

LossTerm LossMeter::metric_term(size_t sample, const Tensor& actual,
                                const Tensor& reference) const {
  return metric_ == LossMetric::Top1 ? top1_term(actual, reference)
                                     : accuracy_term(actual, reference, samples_[sample].labels);
}

MeasuredLoss LossMeter::measure(const Plan& plan, const Monitor& monitor) {
  auto runner = std::make_unique<SampleRunner>(compiler_, plan, target_);
  MeasuredLoss measured = judge(
      evenly_spread(samples_.size(), samples_.size()),
      [&](size_t sample) { return runner->run(samples_[sample].inputs()); }, monitor);
  latest_ = std::move(runner);
  return measured;
}

MeasuredLoss LossMeter::judge(std::span<const size_t> samples, const Producer& outputs_of,
                              const Monitor& monitor) {
  std::vector<LossColumn> differences(is_float_.size(), {std::vector<LossTerm>(samples.size())});
  std::vector<LossColumn> answers(is_float_.size(), {std::vector<LossTerm>(samples.size()), false});
  parallel_for(std::ssize(samples), target_.threads, [&](int64_t place, int /*worker*/) {
    monitor.check();
    const size_t sample = samples[place];
    located_at(samples_[sample].origin, [&] {
      const std::vector<Tensor> outputs = outputs_of(sample);
      const std::vector<Tensor> reference = reference_of(sample);
      for (size_t part = 0; part < reference.size(); ++part) {
        differences[part].terms[place] = difference_term(outputs.at(part), reference[part]);
        if (metric_ == LossMetric::L2) continue;
        answers[part].terms[place] = metric_term(sample, outputs[part], reference[part]);
      }
    });
  });
  const std::vector<bool> may_change = values_after_layers(compiler_.graph());
  MeasuredLoss measured;
  for (size_t part = 0; part < differences.size(); ++part) {
    differences[part].squared = is_float_[part];
    const LossEstimate l2 = differences[part].estimate();
    measured.errors.push_back(l2.value * l2.value);
    const LossColumn& judged = metric_ == LossMetric::L2 ? differences[part] : answers[part];
    const bool counts_answers = !judged.squared && may_change[compiler_.graph().outputs[part]];
    measured.parts.push_back(counts_answers ? estimate_answers(judged) : judged.estimate());
  }
  measured.loss = worst_loss(measured.parts);
  measured.worst_samples = worst_places(differences);
  for (size_t& place : measured.worst_samples) place = samples[place];
  return measured;
}

}  // namespace assay
