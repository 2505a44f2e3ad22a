#pragma once

#include <span>
#include <vector>

namespace assay {

/// One sample's share of a loss, which over many samples is Σ error / Σ weight.
struct LossTerm {
  double error = 0;
  double weight = 0;
};

/// A loss, and how far it may be off for other samples from the same source.
struct LossEstimate {
  double value = 0;
  /// Two standard errors higher, from the spread between samples; more where those are few.
  double upper_bound = 0;
  double lower_bound = 0;  ///< As many lower.
  /// For a share of answers: the chance that the next one changes, though none has.
  double unseen = 0;
  double samples = 1;  ///< That it is from.
};

/// One output's terms, sample by sample.
struct LossColumn {
  std::vector<LossTerm> terms;
  bool squared = true;  ///< The terms are sums of squares, so the loss is the ratio's root.

  /// Infinite if there is error where the weight is 0, and never negative or NaN.
  LossEstimate estimate() const;
};

LossEstimate worst_loss(std::span<const LossEstimate> losses);

/// A plan's loss on one set of samples. The lists have an element for each judged part, or none if
/// the plan is the baseline.
struct MeasuredLoss {
  LossEstimate loss{};  ///< Of the worst part, in the chosen metric.
  std::vector<LossEstimate> parts{};
  /// Squared L2 losses. The errors of different nodes are nearly independent, so these nearly add
  /// up, whatever the metric.
  std::vector<double> errors{};
  std::vector<size_t> worst_samples{};  ///< The few with the largest L2 error, worst first.
};

}  // namespace assay
