#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "assay/core/monitor.h"
#include "assay/optimize/problem.h"
#include "assay/optimize/run_summary.h"

namespace assay {

struct MinimizeOptions {
  /// The most passes over the data, from 2 to 10⁷. A run that reaches it returns its best point,
  /// and says so in its summary. Raise it for ill-conditioned data; a run that converges sooner
  /// costs no more for that.
  double budget = kDefaultPassBudget;

  /// When a run has converged, between 0 and 1; empty for default_tolerance(), which says what it
  /// is a share of. Raise it where a rough fit will do. Lowering it costs first-order methods many
  /// more passes.
  std::optional<double> tolerance{};
  uint64_t seed = 1;  ///< For the order of mini-batches.
  /// Whether a least-squares or logistic run that meets the default tolerance has its weights
  /// refined. That is outside the budget, passes and time: turn it off if only they matter.
  bool refine = true;

  /// The least value of the objective, as from find_optimum(). Give it to compare optimisers: each
  /// then stops at the same distance from it. Without it a run must judge by its own gradient or
  /// duality gap, which lets some optimisers stop much further off than others.
  std::optional<double> optimum{};
};

struct Optimum {
  double value = 0;
  /// Whether it is known to a tenth of the tolerance. If not, it is only the lowest value found.
  bool is_proven = false;
};

struct Solution {
  std::vector<double> weights;  ///< The point that converged, or else the lowest one seen.
  RunSummary summary;
};

/// Throws InputError unless each option is in its range.
void validate(const MinimizeOptions& options);

/// Solves the problem more closely than `options.tolerance` asks, in full batches. It takes about
/// as long as one or two runs. Throws InputError and Cancelled.
Optimum find_optimum(const Problem& problem, const MinimizeOptions& options = {},
                     const Monitor& monitor = {});

/// Runs one optimiser, on the calling thread. Not converging is a diagnosis, not an error.
/// Throws InputError and Cancelled.
Solution minimize(const Problem& problem, OptimizationAlgorithm algorithm,
                  const MinimizeOptions& options = {}, const Monitor& monitor = {});

/// The same for a caller's function, which has converged when its shortest scaled subgradient has
/// fallen by the tolerance. What the function throws passes through.
Solution minimize(const FunctionProblem& problem, OptimizationAlgorithm algorithm,
                  const MinimizeOptions& options = {}, const Monitor& monitor = {});

}  // namespace assay
