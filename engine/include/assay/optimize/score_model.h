#pragma once

#include <deque>
#include <span>
#include <vector>

#include "assay/optimize/algorithm.h"
#include "assay/optimize/problem_context.h"

namespace assay::optimize {

/// A score, on the scale that the model works in. Low scores scatter far more than high ones, and
/// this scale evens that out, so that one failure does not outweigh many good runs.
double merit_of(double score);
double score_of(double merit);

/// One run.
struct Observation {
  OptimizationAlgorithm algorithm{};
  ContextFeatures features{};
  double merit = 0;
  double prior_merit = 0;  ///< What the shipped prior expected.
};

struct MeritEstimate {
  double expected = 0;
  double doubt = 0;     ///< The standard deviation of its lead over the mean of all algorithms.
  double evidence = 0;  ///< Its runs, each counted by how similar and how recent it is.
  double trials = 0;    ///< Its runs on this objective, each counted by how recent it is.
};

/// What `observations`, oldest first, say of each of `problems`. The runs that count are those
/// most relevant to the first problem, so the others should be of its kind.
std::vector<PerAlgorithm<MeritEstimate>> estimate_merits(
    const std::deque<Observation>& observations, std::span<const ContextFeatures> problems,
    bool use_prior, double forgetting);

/// Each algorithm's score on the nearest of the generated problems in prior_table.inc, averaged.
PerAlgorithm<double> prior_scores(const ContextFeatures& features);

}  // namespace assay::optimize
