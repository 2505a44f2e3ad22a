#pragma once

#include <span>
#include <vector>

#include "assay/precision/criteria.h"
#include "assay/precision/loss_table.h"
#include "assay/precision/sample_runner.h"

namespace assay {

/// A plan's loss on one set of samples.
struct MeasuredLoss {
  LossEstimate loss;  ///< In the chosen metric.
  /// For each judged output, the square of its L2 loss's upper bound. The errors of different
  /// nodes are nearly independent, so these nearly add up, whatever the metric.
  std::vector<double> output_errors;
};

/// Measures plans against a baseline at the model's outputs, on a fixed set of samples.
class LossMeter {
 public:
  /// Runs the baseline. Throws InputError if it gives NaN, or the metric does not fit the outputs.
  /// `samples` must outlive the meter.
  LossMeter(const Graph& graph, const Plan& baseline, std::span<const Sample> samples,
            LossMetric metric, const Target& target, const Monitor& monitor);

  MeasuredLoss measure(const Plan& plan, const Monitor& monitor) const;

 private:
  LossTerm metric_term(size_t sample, size_t output, const Tensor& actual) const;

  SkeletonCompiler compiler_;
  SampleRunner baseline_;  // Kept so that the fp32 weights stay packed between plans.
  std::span<const Sample> samples_;
  LossMetric metric_;
  Target target_;
  std::vector<std::vector<Tensor>> references_;  // By sample, then by judged output.
};

}  // namespace assay
