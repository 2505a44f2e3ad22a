#pragma once

#include <span>

namespace assay {

struct WeightedTerm {
  double error = 0;
  double weight = 0;
  double count = 1;  ///< How many samples it stands for.
};

/// A quantile of Σ g·error / Σ g·weight, where each g is an independent gamma variable whose shape
/// is its term's count (Rubin's Bayesian bootstrap). It draws nothing: a saddlepoint approximation
/// gives the distribution, well even for two terms. Some weight must be positive.
double bootstrap_quantile(std::span<const WeightedTerm> terms, double probability);

}  // namespace assay
