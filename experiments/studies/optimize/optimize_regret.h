// How each way of choosing an optimiser fared along a stream. All of it is worked out from the
// runs, so it serves any result in which every optimiser ran, and any part of one.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "experiments/studies/optimize/optimize_study.h"

namespace assay {

/// The problems that a recent regret is taken over. A mean over all so far would hide a recovery.
inline constexpr size_t kRecentProblems = 10;

/// A regret up to this is about the best that can be had.
inline constexpr double kGoodRegret = 1.1;

/// Its cost over the oracle's, or 1 unless every optimiser ran.
double regret_of(const ProblemOutcome& problem, OptimizationAlgorithm algorithm);

/// Over these problems. The best single optimiser is `single`, or else the best on just these.
RunningRegret regret_over(std::span<const ProblemOutcome> problems,
                          std::optional<OptimizationAlgorithm> single = {});

/// For each problem, over it and those just before. The best single optimiser is that of them all.
std::vector<RunningRegret> recent_regrets(std::span<const ProblemOutcome> problems);

/// Dolan and Moré's: the share of the problems that are solved within each multiple of the oracle's
/// cost.
struct PerformanceProfile {
  std::string name;  ///< An optimiser's, "selector" or "fixed rule".
  /// The regret and the share, at each regret where the share rises. The first is at 1.
  std::vector<std::array<double, 2>> steps{};

  double share_within(double regret) const;
};

/// Each optimiser's, then the fixed rule's, then the selector's.
std::vector<PerformanceProfile> performance_profiles(std::span<const ProblemOutcome> problems);

/// Everything that was changed before one problem.
struct StreamMark {
  int64_t at = 0;
  std::string label;
};

/// The changes and the turn at halfway, in order.
std::vector<StreamMark> marks_of(const OptimizeResult& result);

}  // namespace assay
