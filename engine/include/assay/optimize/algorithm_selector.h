#pragma once

#include <deque>
#include <string>

#include "assay/optimize/algorithm.h"
#include "assay/optimize/problem_context.h"
#include "assay/optimize/score_model.h"

namespace assay {

/// The baseline: thresholds on sparsity, size, condition number and precision.
OptimizationAlgorithm fixed_rule_algorithm(const TensorCharacteristics& characteristics);

struct AlgorithmChoice {
  OptimizationAlgorithm algorithm{};
  bool exploring = false;  ///< Another is expected to score more, but this one is less known.
  PerAlgorithm<double> expected_scores{};
  std::string reasoning;
};

/// Chooses an optimiser, and learns what wins where from the scores that it is told.
/// Choices are deterministic. Many threads may choose at once, while none records.
class AdaptiveAlgorithmSelector {
 public:
  /// Older runs are dropped.
  static constexpr size_t kMostRuns = 5000;

  /// From the shipped prior alone, so the same problem always gets the same answer. Use it for a
  /// single problem.
  OptimizationAlgorithm select_algorithm(const TensorCharacteristics& characteristics,
                                         const ProblemTraits& traits = {}) const;

  /// From the prior and what was recorded. Use it for a stream of problems, and call
  /// record_performance() after each. It sometimes tries an algorithm that it is unsure of, which
  /// may cost that one run and improves later choices.
  OptimizationAlgorithm select_algorithm_adaptive(const TensorCharacteristics& characteristics,
                                                  const ProblemTraits& traits = {}) const;
  /// The same choice, with its figures.
  AlgorithmChoice explain_choice(const TensorCharacteristics& characteristics,
                                 const ProblemTraits& traits = {}) const;

  /// A score on no problem in particular, which counts for all of them. Higher is better.
  /// Throws InputError unless it is from 0 to 1.
  void record_performance(OptimizationAlgorithm algorithm, double performance);
  /// A score that counts for similar problems.
  void record_performance(OptimizationAlgorithm algorithm, double performance,
                          const TensorCharacteristics& characteristics,
                          const ProblemTraits& traits = {});

  /// The mean of its last 100 scores, or 0 with none.
  double get_algorithm_score(OptimizationAlgorithm algorithm) const;
  /// The score that it expects on such a problem.
  double get_algorithm_score(OptimizationAlgorithm algorithm,
                             const TensorCharacteristics& characteristics,
                             const ProblemTraits& traits = {}) const;

 private:
  struct Belief {
    double prior = 0;
    double expected = 0;
    double doubt = 0;
    double evidence = 0;
  };

  /// Of the scores that came with no context, weighted towards the latest.
  struct GeneralScores {
    double sum = 0;
    double weight = 0;
  };

  PerAlgorithm<Belief> beliefs_about(const ProblemContext& context) const;
  static OptimizationAlgorithm most_promising(const PerAlgorithm<Belief>& beliefs);
  void remember_score(OptimizationAlgorithm algorithm, double performance);

  PerAlgorithm<std::deque<double>> recent_scores_;
  PerAlgorithm<GeneralScores> general_scores_;
  std::deque<optimize::Observation> observations_;
};

}  // namespace assay
