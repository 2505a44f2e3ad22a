#pragma once

#include <optional>
#include <string>
#include <vector>

#include "assay/optimize/algorithm.h"

namespace assay {

/// In passes. A pass is one product with the data and one with its transpose.
inline constexpr double kDefaultPassBudget = 5000;

enum class Diagnosis { Converged, Stalled, Diverged, OutOfBudget };

inline constexpr EnumNames<Diagnosis, 4> kDiagnosisNames{
    "diagnosis",
    {{{Diagnosis::Converged, "converged"},
      {Diagnosis::Stalled, "stalled"},
      {Diagnosis::Diverged, "diverged"},
      {Diagnosis::OutOfBudget, "out-of-budget"}}}};

struct CurvePoint {
  double passes = 0;
  double objective = 0;  ///< The lowest so far.
  /// The lowest so far of what the test for convergence compares with its tolerance: the relative
  /// distance from the optimum if that was given, and else the scaled gradient over the first one
  /// or the relative duality gap. It starts near 1, and may reach 0.
  double error = 0;
};

/// Of the steps that take weights whose gradient is small to the minimum itself.
struct Refinement {
  double passes = 0;
  /// The weights are as accurate as a direct solver's. False if the work allowed ran out first, or
  /// there is no minimum.
  bool converged = false;
};

/// How one optimiser fared on one problem.
struct RunSummary {
  OptimizationAlgorithm algorithm{};
  Diagnosis diagnosis = Diagnosis::OutOfBudget;
  std::string finding;  ///< The diagnosis as a sentence, with figures.
  double objective = 0;
  double passes = 0;
  double time_ms = 0;
  /// For regret: the passes that took it within the tolerance of the optimum, at least 1, or twice
  /// the budget if it did not converge. A run that was not told the optimum usually goes on beyond
  /// that point, until it can tell that it has converged.
  double cost = 0;
  double score = 0;               ///< 1 − log(cost) / log(2 × budget).
  std::vector<CurvePoint> curve;  ///< Thinned to at most 128 points, with the first and the last.
  std::optional<Refinement> refinement{};  ///< If the weights were then refined.

  bool converged() const { return diagnosis == Diagnosis::Converged; }
};

}  // namespace assay
