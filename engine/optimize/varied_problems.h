// Small problems of every kind, size, shape, sparsity and conditioning, with each optimiser's cost
// on them. The selector's prior is made of the first few hundred, and it is judged on later ones.
#pragma once

#include <cstdint>

#include "assay/optimize/algorithm.h"
#include "assay/optimize/problem_context.h"

namespace assay {

/// Each objective in full batches, and then each in mini-batches.
inline constexpr size_t kVariedKinds = 2 * kObjectiveNames.entries.size();

struct SolvedProblem {
  ProblemContext context;
  /// As in RunSummary, with every run stopped at the same distance from the optimum.
  PerAlgorithm<double> costs{};
  PerAlgorithm<double> scores{};
};

/// The same number always gives the same problem, whose kind is `number % kVariedKinds`.
SolvedProblem solve_varied_problem(uint64_t number);

/// A problem of a stream, in which they are alike. Each number gives a ProblemFamily of its own,
/// whose kind is `number % kVariedKinds`.
SolvedProblem solve_family_problem(uint64_t number, uint32_t index);

}  // namespace assay
