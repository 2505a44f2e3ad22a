#include "assay/optimize/algorithm_selector.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "assay/optimize/problem_context.h"
#include "assay/optimize/score_model.h"

namespace assay {
namespace {

// Another kind of objective, or of batch, says almost nothing about this one.
constexpr double kTraitDistance = 3;
// The powers of ten that make one unit of distance.
constexpr double kSizeDecades = 3;
constexpr double kConditionDecades = 2;
constexpr double kDensityDecades = 2;
constexpr double kAspectDecades = 1;
constexpr double kBatchesDecades = 1;
// A cheap estimate that was still growing is typically this many times too low.
constexpr double kTypicalUnderestimate = 10;
// Beyond this, the columns' scaling and the regularisation matter more than the condition number.
constexpr double kHighestTellingCondition = 1e4;

// NaN counts as the highest.
double decades(double value, double lowest, double highest) {
  return std::log10(value < highest ? std::max(value, lowest) : highest);
}

constexpr size_t kScoresAveraged = 100;
// Scales the standard deviations of doubt that count in an algorithm's favour.
constexpr double kOptimism = 0.5;
// After this many similar runs, an untried algorithm gets a trial if its prior is close to the
// leader's, or above what the leader now promises.
constexpr double kFamiliarRuns = 3;
constexpr double kUntriedRuns = 0.25;
constexpr double kClosePrior = 0.05;  // About 1.6 times the passes.
// Each score without a context weakens that algorithm's earlier ones by this factor.
constexpr double kGeneralDecay = 0.9;
// Against such scores, the prior counts as this many.
constexpr double kPriorWeight = 0.5;

template <class Key>
OptimizationAlgorithm highest_by(const Key& key) {
  return std::ranges::max(kOptimizationAlgorithms, {},
                          [&](OptimizationAlgorithm each) { return key(index_of(each)); });
}

std::string describe_context(const TensorCharacteristics& data, const ProblemTraits& traits) {
  const std::string condition = std::isfinite(data.condition_number)
                                    ? fmt::format("condition number {}{:.3g}",
                                                  !data.condition_converged    ? "at least "
                                                  : data.condition_is_estimate ? "about "
                                                                               : "",
                                                  data.condition_number)
                                    : "singular";
  const char* smooth_kind = traits.quadratic ? "quadratic" : "smooth objective";
  const char* rough_kind = traits.quadratic ? "quadratic with an L1 term" : "non-smooth objective";
  return fmt::format(
      "For a {}{} ({} elements, {:.1f}% zero, {})", traits.smooth ? smooth_kind : rough_kind,
      traits.mini_batch ? " in mini-batches" : "", data.size, 100 * data.sparsity, condition);
}

}  // namespace

ProblemTraits ProblemTraits::of(const Problem& problem) {
  return of(problem.objective, problem.data.rows(), problem.data.columns(), problem.batch);
}

ProblemTraits ProblemTraits::of(ObjectiveKind objective, int64_t rows, int64_t columns,
                                int64_t batch) {
  const bool mini_batch = batch > 0 && batch < rows;
  return {
      .smooth = objective == ObjectiveKind::LeastSquares || objective == ObjectiveKind::Logistic,
      .quadratic = !classifies(objective),
      .mini_batch = mini_batch,
      .rows_per_variable = static_cast<double>(rows) / columns,
      .batches = mini_batch ? static_cast<double>(rows) / batch : 1};
}

// Precision and complexity follow from the other characteristics, and layout changes no pass count.
ContextFeatures features_of(const ProblemContext& context) {
  const auto& [data, traits] = context;
  const double condition =
      data.condition_number * (data.condition_converged ? 1 : kTypicalUnderestimate);
  return {traits.smooth ? kTraitDistance : 0,
          traits.quadratic ? kTraitDistance : 0,
          traits.mini_batch ? kTraitDistance : 0,
          decades(data.size, 1, 1e12) / kSizeDecades,
          decades(condition, 1, kHighestTellingCondition) / kConditionDecades,
          decades(1 - data.sparsity, 1e-3, 1) / kDensityDecades,
          decades(traits.rows_per_variable, 0.1, 1e3) / kAspectDecades,
          decades(traits.batches, 1, 1e3) / kBatchesDecades};
}

double squared_distance(const ContextFeatures& a, const ContextFeatures& b) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}

OptimizationAlgorithm fixed_rule_algorithm(const TensorCharacteristics& characteristics) {
  using enum OptimizationAlgorithm;
  const double condition = characteristics.condition_number;
  if (characteristics.sparsity > 0.8) return ConjugateGradient;
  if (characteristics.size > 1'000'000) return condition > 1000 ? Adam : LBFGS;
  if (condition < 100 && characteristics.numerical_precision > 0.1) return LBFGS;
  if (condition > 1000) return Adam;
  return characteristics.size < 10'000 ? MomentumGradientDescent : Adam;
}

OptimizationAlgorithm AdaptiveAlgorithmSelector::select_algorithm(
    const TensorCharacteristics& characteristics, const ProblemTraits& traits) const {
  const auto scores = optimize::prior_scores(features_of({characteristics, traits}));
  return highest_by([&](size_t i) { return scores[i]; });
}

PerAlgorithm<AdaptiveAlgorithmSelector::Belief> AdaptiveAlgorithmSelector::beliefs_about(
    const ProblemContext& context) const {
  const ContextFeatures features = features_of(context);
  const auto prior = optimize::prior_scores(features);
  const auto corrections = optimize::correct_scores(observations_, features);
  PerAlgorithm<Belief> beliefs;
  for (size_t i = 0; i < beliefs.size(); ++i) {
    const auto& [shift, doubt, evidence] = corrections[i];
    const GeneralScores& general = general_scores_[i];
    const double weight = kPriorWeight + evidence;
    const double total = weight + general.weight;
    beliefs[i] = {prior[i], (weight * (prior[i] + shift) + general.sum) / total,
                  doubt * std::sqrt(weight / total), evidence + general.weight};
  }
  return beliefs;
}

OptimizationAlgorithm AdaptiveAlgorithmSelector::most_promising(
    const PerAlgorithm<Belief>& beliefs) {
  // An upper confidence bound. The more often such problems come, the more a trial can repay.
  double evidence = 0;
  for (const Belief& belief : beliefs) evidence += belief.evidence;
  const double optimism = kOptimism * std::sqrt(std::log1p(evidence));
  const auto bound = [&](size_t i) { return beliefs[i].expected + optimism * beliefs[i].doubt; };
  const OptimizationAlgorithm leader = highest_by(bound);
  if (evidence < kFamiliarRuns) return leader;

  // The bound alone would put a leader's poor scores down to hard problems for ever.
  const Belief& lead = beliefs[index_of(leader)];
  const auto owed_a_trial = [&](size_t i) {
    return beliefs[i].evidence < kUntriedRuns &&
           beliefs[i].prior > std::min(lead.expected, lead.prior - kClosePrior);
  };
  const OptimizationAlgorithm untried =
      highest_by([&](size_t i) { return owed_a_trial(i) ? bound(i) : -HUGE_VAL; });
  return owed_a_trial(index_of(untried)) ? untried : leader;
}

OptimizationAlgorithm AdaptiveAlgorithmSelector::select_algorithm_adaptive(
    const TensorCharacteristics& characteristics, const ProblemTraits& traits) const {
  return explain_choice(characteristics, traits).algorithm;
}

AlgorithmChoice AdaptiveAlgorithmSelector::explain_choice(
    const TensorCharacteristics& characteristics, const ProblemTraits& traits) const {
  const PerAlgorithm<Belief> beliefs = beliefs_about({characteristics, traits});
  AlgorithmChoice choice;
  choice.algorithm = most_promising(beliefs);
  const size_t chosen = index_of(choice.algorithm);
  const OptimizationAlgorithm rival =
      highest_by([&](size_t i) { return i == chosen ? -HUGE_VAL : beliefs[i].expected; });
  choice.exploring = beliefs[index_of(rival)].expected > beliefs[chosen].expected;
  for (size_t i = 0; i < beliefs.size(); ++i) {
    choice.expected_scores[i] = std::clamp(beliefs[i].expected, 0.0, 1.0);
  }

  const auto figures = [&](OptimizationAlgorithm algorithm) {
    const Belief& belief = beliefs[index_of(algorithm)];
    return fmt::format("{:.3f} ± {:.3f} (prior {:.3f}, {:.1f} similar runs)",
                       choice.expected_scores[index_of(algorithm)], belief.doubt, belief.prior,
                       belief.evidence);
  };
  choice.reasoning = fmt::format(
      "{}, {} is expected to score {}. {} {}, at {}.", describe_context(characteristics, traits),
      title_of(choice.algorithm), figures(choice.algorithm),
      choice.exploring ? "It is tried because it is less known than the favourite," : "Next is",
      title_of(rival), figures(rival));
  return choice;
}

void AdaptiveAlgorithmSelector::remember_score(OptimizationAlgorithm algorithm,
                                               double performance) {
  if (std::isnan(performance) || performance < 0 || performance > 1) {
    refuse("a score must be from 0 to 1, not {}", performance);
  }
  std::deque<double>& scores = recent_scores_.at(index_of(algorithm));
  scores.push_back(performance);
  if (scores.size() > kScoresAveraged) scores.pop_front();
}

void AdaptiveAlgorithmSelector::record_performance(OptimizationAlgorithm algorithm,
                                                   double performance) {
  remember_score(algorithm, performance);
  GeneralScores& general = general_scores_[index_of(algorithm)];
  general = {kGeneralDecay * general.sum + performance, kGeneralDecay * general.weight + 1};
}

void AdaptiveAlgorithmSelector::record_performance(OptimizationAlgorithm algorithm,
                                                   double performance,
                                                   const TensorCharacteristics& characteristics,
                                                   const ProblemTraits& traits) {
  remember_score(algorithm, performance);
  const ContextFeatures features = features_of({characteristics, traits});
  const double prior = optimize::prior_scores(features)[index_of(algorithm)];
  observations_.push_back({algorithm, features, performance - prior});
  if (observations_.size() > kMostRuns) observations_.pop_front();
}

double AdaptiveAlgorithmSelector::get_algorithm_score(OptimizationAlgorithm algorithm) const {
  const std::deque<double>& scores = recent_scores_.at(index_of(algorithm));
  return scores.empty() ? 0 : std::accumulate(scores.begin(), scores.end(), 0.0) / scores.size();
}

double AdaptiveAlgorithmSelector::get_algorithm_score(OptimizationAlgorithm algorithm,
                                                      const TensorCharacteristics& characteristics,
                                                      const ProblemTraits& traits) const {
  return explain_choice(characteristics, traits).expected_scores.at(index_of(algorithm));
}

}  // namespace assay
