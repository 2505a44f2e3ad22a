#pragma once

#include <QString>
#include <memory>
#include <span>

#include "experiments/studies/optimize/optimize_study.h"

namespace assay::gui {

/// An optimize result, as far as it has been played.
struct StreamMoment {
  std::shared_ptr<const OptimizeResult> result{};
  int played = 0;  ///< Problems.

  /// False for a single problem, which has no scores or regrets to follow.
  bool isStream() const { return result && result->planned_problems > 1; }
  std::span<const ProblemOutcome> problems() const;
  /// The problem on show, which is the last one played. Null before the first.
  const ProblemOutcome* latest() const;
  /// The newest map that knows of no later problem. Null if there is none.
  const ChoiceMap* map() const;
};

/// The name in a sentence, with a capital, and as Theme::style() knows it.
QString optimizerText(OptimizationAlgorithm algorithm);
QString optimizerTitle(OptimizationAlgorithm algorithm);
QString optimizerStyle(OptimizationAlgorithm algorithm);

/// "34 passes" if it converged, and else its diagnosis.
QString outcomeText(const RunSummary& run);

}  // namespace assay::gui
