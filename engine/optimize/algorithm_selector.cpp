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
// Scales the doubt that counts in an algorithm's favour. With less, one unlucky run too often rules
// out the best algorithm; with more, poor ones are tried again and again.
constexpr double kOptimism = 1.2;
constexpr double kMostExploration = 10;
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

void validate(const LearningSettings& settings) {
  const auto require_range = [](const char* name, double value, double most) {
    if (std::isnan(value) || value < 0 || value > most) {
      refuse("the {} is {}: it must be from 0 to {}", name, value, most);
    }
  };
  require_range("exploration", settings.exploration, kMostExploration);
  require_range("forgetting", settings.forgetting, 1);
}

void AdaptiveAlgorithmSelector::set_settings(const LearningSettings& settings) {
  validate(settings);
  settings_ = settings;
}

OptimizationAlgorithm AdaptiveAlgorithmSelector::select_algorithm(
    const TensorCharacteristics& characteristics, const ProblemTraits& traits) const {
  const auto scores = optimize::prior_scores(features_of({characteristics, traits}));
  return highest_by([&](size_t i) { return scores[i]; });
}

std::vector<AdaptiveAlgorithmSelector::Beliefs> AdaptiveAlgorithmSelector::beliefs_about(
    std::span<const ContextFeatures> problems) const {
  std::vector<Beliefs> all =
      optimize::estimate_merits(observations_, problems, settings_.use_prior, settings_.forgetting);
  for (Beliefs& beliefs : all) {
    for (size_t i = 0; i < beliefs.size(); ++i) {
      const auto [expected, doubt, evidence, trials] = beliefs[i];
      const GeneralMerits& general = general_merits_[i];
      const double share = general.weight / (kPriorWeight + evidence + general.weight);
      if (share == 0) continue;
      beliefs[i] = {std::lerp(expected, general.sum / general.weight, share),
                    doubt * std::sqrt(1 - share), evidence + general.weight,
                    trials + general.weight};
    }
  }
  return all;
}

// The highest upper confidence bound. It widens for an algorithm that others have left behind, so
// that none is ruled out for good.
OptimizationAlgorithm AdaptiveAlgorithmSelector::most_promising(const Beliefs& beliefs) const {
  double trials = 0;
  for (const optimize::MeritEstimate& belief : beliefs) trials += belief.trials;
  return highest_by([&](size_t i) {
    const double neglect = std::sqrt(std::log1p(trials / (1 + beliefs[i].trials)));
    return beliefs[i].expected + kOptimism * settings_.exploration * neglect * beliefs[i].doubt;
  });
}

OptimizationAlgorithm AdaptiveAlgorithmSelector::select_algorithm_adaptive(
    const TensorCharacteristics& characteristics, const ProblemTraits& traits) const {
  return explain_choice(characteristics, traits).algorithm;
}

AlgorithmChoice AdaptiveAlgorithmSelector::explain_choice(
    const TensorCharacteristics& characteristics, const ProblemTraits& traits) const {
  const ContextFeatures features = features_of({characteristics, traits});
  const Beliefs beliefs = beliefs_about({&features, 1}).front();
  AlgorithmChoice choice;
  choice.algorithm = most_promising(beliefs);
  const size_t chosen = index_of(choice.algorithm);
  const OptimizationAlgorithm rival =
      highest_by([&](size_t i) { return i == chosen ? -HUGE_VAL : beliefs[i].expected; });
  choice.exploring = beliefs[index_of(rival)].expected > beliefs[chosen].expected;
  for (size_t i = 0; i < beliefs.size(); ++i) {
    choice.expected_scores[i] = optimize::score_of(beliefs[i].expected);
  }

  const auto figures = [&](OptimizationAlgorithm algorithm) {
    const auto& [expected, doubt, evidence, trials] = beliefs[index_of(algorithm)];
    const double margin =
        optimize::score_of(expected + doubt) - optimize::score_of(expected - doubt);
    return fmt::format("{:.3f} ± {:.3f} ({:.1f} similar runs)", optimize::score_of(expected),
                       margin / 2, evidence);
  };
  choice.reasoning = fmt::format(
      "{}, {} is expected to score {}. {} {}, at {}.", describe_context(characteristics, traits),
      title_of(choice.algorithm), figures(choice.algorithm),
      choice.exploring ? "It is tried because it is less known than the favourite," : "Next is",
      title_of(rival), figures(rival));
  return choice;
}

std::vector<OptimizationAlgorithm> AdaptiveAlgorithmSelector::choices_around(
    const ProblemContext& problem, std::span<const TensorCharacteristics> other_data) const {
  std::vector problems{features_of(problem)};
  for (const TensorCharacteristics& data : other_data) {
    problems.push_back(features_of({data, problem.traits}));
  }
  const std::vector<Beliefs> beliefs = beliefs_about(problems);
  std::vector<OptimizationAlgorithm> choices(other_data.size());
  for (size_t i = 0; i < choices.size(); ++i) choices[i] = most_promising(beliefs[i + 1]);
  return choices;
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
  GeneralMerits& general = general_merits_[index_of(algorithm)];
  general = {kGeneralDecay * general.sum + optimize::merit_of(performance),
             kGeneralDecay * general.weight + 1};
}

void AdaptiveAlgorithmSelector::record_performance(OptimizationAlgorithm algorithm,
                                                   double performance,
                                                   const TensorCharacteristics& characteristics,
                                                   const ProblemTraits& traits) {
  remember_score(algorithm, performance);
  const ContextFeatures features = features_of({characteristics, traits});
  const double prior = optimize::prior_scores(features)[index_of(algorithm)];
  observations_.push_back(
      {algorithm, features, optimize::merit_of(performance), optimize::merit_of(prior)});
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
