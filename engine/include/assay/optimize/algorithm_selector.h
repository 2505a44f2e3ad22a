#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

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

/// How the selector learns.
struct LearningSettings {
  /// Whether it starts from the shipped prior. Without that it knows nothing of what suits what,
  /// and must try every optimiser on each objective. It also drops a prior that its runs refute.
  bool use_prior = true;
  /// How readily it tries an optimiser that it is unsure of, from 0 to 10. At 0 it always takes its
  /// favourite, and may never find a better one. Above 1 it spends more runs on making sure.
  double exploration = 1;
  /// The share of its weight that a run loses with each later run on a similar problem, from 0 to
  /// 1. Raise it if what wins can change while the problems look the same; that costs more trials.
  double forgetting = 0.003;
};

/// Throws InputError unless each setting is in its range.
void validate(const LearningSettings& settings);

/// Chooses an optimiser, and learns what wins where from the scores that it is told.
/// Choices are deterministic. Many threads may choose at once, while none records.
class AdaptiveAlgorithmSelector {
 public:
  /// Older runs are dropped.
  static constexpr size_t kMostRuns = 5000;

  AdaptiveAlgorithmSelector() = default;
  /// Throws InputError.
  explicit AdaptiveAlgorithmSelector(const LearningSettings& settings) { set_settings(settings); }

  const LearningSettings& settings() const { return settings_; }
  /// They apply to the runs that it already has too. Throws InputError.
  void set_settings(const LearningSettings& settings);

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
  /// What it would choose if `problem` had each of these data instead. It is far quicker than a
  /// choice for each, since it goes by the runs that are most relevant to `problem`.
  std::vector<OptimizationAlgorithm> choices_around(
      const ProblemContext& problem, std::span<const TensorCharacteristics> other_data) const;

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
  using Beliefs = PerAlgorithm<optimize::MeritEstimate>;

  /// Of the merits that came with no context, weighted towards the latest.
  struct GeneralMerits {
    double sum = 0;
    double weight = 0;
  };

  std::vector<Beliefs> beliefs_about(std::span<const ContextFeatures> problems) const;
  OptimizationAlgorithm most_promising(const Beliefs& beliefs) const;
  void remember_score(OptimizationAlgorithm algorithm, double performance);

  LearningSettings settings_;
  PerAlgorithm<std::deque<double>> recent_scores_;
  PerAlgorithm<GeneralMerits> general_merits_;
  std::deque<optimize::Observation> observations_;
};

}  // namespace assay
