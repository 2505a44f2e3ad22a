#include "assay/precision/loss_meter.h"

#include <algorithm>
#include <cmath>

#include "assay/precision/output_loss.h"
#include "assay/rewrites/rewrites.h"

namespace assay {
namespace {

std::vector<ValueId> judged_outputs(const Graph& graph, LossMetric metric) {
  if (metric == LossMetric::L2) return judged_parts(graph);
  // Labels speak of the first output.
  return metric == LossMetric::Accuracy ? std::vector{graph.outputs.front()} : graph.outputs;
}

}  // namespace

LossMeter::LossMeter(const Graph& graph, const Plan& baseline, std::span<const Sample> samples,
                     LossMetric metric, const Target& target, const Monitor& monitor)
    : compiler_(cut(graph, judged_outputs(graph, metric))),
      baseline_(compiler_, baseline, target),
      samples_(samples),
      metric_(metric),
      target_(target),
      references_(samples.size()) {
  baseline_.run(samples, monitor, [&](size_t sample, std::vector<Tensor> outputs) {
    references_[sample] = std::move(outputs);
    for (size_t output = 0; output < references_[sample].size(); ++output) {
      const Tensor& reference = references_[sample][output];
      if (std::isnan(difference_term(reference, reference).error)) {
        const Graph& judged = compiler_.graph();
        refuse("in fp32 the model gives NaN in \"{}\", so no loss can be measured",
               judged.values[judged.outputs[output]].name);
      }
      if (metric != LossMetric::L2) metric_term(sample, output, reference);
    }
  });
}

LossTerm LossMeter::metric_term(size_t sample, size_t output, const Tensor& actual) const {
  const Tensor& reference = references_[sample][output];
  return metric_ == LossMetric::Top1 ? top1_term(actual, reference)
                                     : accuracy_term(actual, reference, samples_[sample].labels);
}

MeasuredLoss LossMeter::measure(const Plan& plan, const Monitor& monitor) const {
  std::vector<LossColumn> differences;
  std::vector<LossColumn> answers;
  for (size_t i = 0; i < references_.front().size(); ++i) {
    // A part inside a branch is an empty float32 for the samples that do not take it.
    const bool floats = std::ranges::all_of(references_, [i](const std::vector<Tensor>& outputs) {
      return is_floating(outputs[i].dtype());
    });
    differences.push_back({std::vector<LossTerm>(samples_.size()), floats});
    answers.push_back({std::vector<LossTerm>(samples_.size()), false});
  }
  SampleRunner(compiler_, plan, target_)
      .run(samples_, monitor, [&](size_t sample, const std::vector<Tensor>& outputs) {
        for (size_t i = 0; i < outputs.size(); ++i) {
          differences[i].terms[sample] = difference_term(outputs[i], references_[sample][i]);
          if (metric_ != LossMetric::L2)
            answers[i].terms[sample] = metric_term(sample, i, outputs[i]);
        }
      });
  MeasuredLoss measured{worst_loss(metric_ == LossMetric::L2 ? differences : answers), {}};
  if (metric_ != LossMetric::L2) {
    // Seeing no answer change in n does not prove that none will: by the rule of succession, the
    // next one does with a chance of 1 / (n + 2).
    double count = 0;
    for (const LossTerm& term : answers.front().terms) count += term.weight;
    measured.loss.upper_bound = std::max(measured.loss.upper_bound, 1 / (count + 2));
  }
  for (const LossColumn& column : differences) {
    measured.output_errors.push_back(std::pow(column.estimate().upper_bound, 2));
  }
  return measured;
}

}  // namespace assay
