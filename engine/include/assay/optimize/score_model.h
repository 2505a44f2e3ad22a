#pragma once

#include <deque>

#include "assay/optimize/algorithm.h"
#include "assay/optimize/problem_context.h"

namespace assay::optimize {

/// A run's score, as the amount by which it beat the prior.
struct Observation {
  OptimizationAlgorithm algorithm{};
  ContextFeatures features{};
  double surprise = 0;
};

struct ScoreCorrection {
  double shift = 0;     ///< To add to the prior's score.
  double doubt = 0;     ///< The standard deviation of its mean score on such problems.
  double evidence = 0;  ///< Its runs, each counted by how similar and how recent it is.
};

/// What `observations`, oldest first, say about a problem with these features.
///
/// It is a Gaussian process. A surprise is the sum of a part that all algorithms share (the problem
/// was harder than it looked), a part that is the algorithm's own, and noise; so one that happened
/// to meet hard problems is not blamed for them. A run fades as later ones on similar problems are
/// seen, so work on other problems erases nothing.
PerAlgorithm<ScoreCorrection> correct_scores(const std::deque<Observation>& observations,
                                             const ContextFeatures& features);

/// Each algorithm's score on the nearest of the generated problems in prior_table.inc, averaged.
PerAlgorithm<double> prior_scores(const ContextFeatures& features);

}  // namespace assay::optimize
