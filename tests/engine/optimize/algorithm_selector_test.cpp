#include "assay/optimize/algorithm_selector.h"

#include <algorithm>
#include <cmath>

#include "assay/optimize/minimize.h"
#include "engine/optimize/problem_generator.h"
#include "engine/optimize/varied_problems.h"
#include "tests/support/suite.h"

using namespace assay;
using enum OptimizationAlgorithm;

class AlgorithmSelectorTest : public QObject {
  Q_OBJECT

  const TensorCharacteristics dense_{.size = 10'000, .condition_number = 10};
  const TensorCharacteristics sparse_{.size = 1'000'000, .condition_number = 1e4, .sparsity = 0.99};

  // Tells the selector only of its own choices. Returns how many of the last ten were `winner`.
  static int play(AdaptiveAlgorithmSelector& selector, TensorCharacteristics data,
                  OptimizationAlgorithm winner, int rounds) {
    int wins = 0;
    for (int round = 0; round < rounds; ++round) {
      ++data.size;
      const OptimizationAlgorithm chosen = selector.select_algorithm_adaptive(data);
      selector.record_performance(chosen, chosen == winner ? 0.7 : 0.15, data);
      wins += round >= rounds - 10 && chosen == winner;
    }
    return wins;
  }

 private slots:
  void the_fixed_rule_takes_its_first_match() {
    QCOMPARE(fixed_rule_algorithm({2'000'000, 1e4, 0.81}), ConjugateGradient);
    QCOMPARE(fixed_rule_algorithm({2'000'000, 1001, 0.8}), Adam);
    QCOMPARE(fixed_rule_algorithm({2'000'000, 1000}), LBFGS);
    QCOMPARE(fixed_rule_algorithm({100, 99}), LBFGS);
    QCOMPARE(fixed_rule_algorithm({100, 99, 0, 0.1}), MomentumGradientDescent);
    QCOMPARE(fixed_rule_algorithm({100, HUGE_VAL}), Adam);
    QCOMPARE(fixed_rule_algorithm({10'000, 500}), Adam);
  }

  void a_score_is_the_mean_of_the_last_hundred() {
    AdaptiveAlgorithmSelector selector;
    QCOMPARE(selector.get_algorithm_score(Adam), 0.0);
    for (int i = 0; i < 80; ++i) selector.record_performance(Adam, 1);
    for (int i = 0; i < 60; ++i) selector.record_performance(Adam, 0.5, dense_);
    ASSAY_VERIFY_REFUSED(selector.record_performance(Adam, std::nan("")), "from 0 to 1");
    ASSAY_VERIFY_REFUSED(selector.record_performance(Adam, 1.5, dense_), "from 0 to 1");
    QCOMPARE(selector.get_algorithm_score(Adam), 0.7);
    QCOMPARE(selector.get_algorithm_score(LBFGS), 0.0);
  }

  void the_prior_chooses_well_on_fresh_problems() {
    ProblemRandom random(1'000'000);
    for (const auto& [objective, name] : kObjectiveNames.entries) {
      const auto [problem, data, spectrum] = generate_problem({objective, 80, 15}, random);
      const MinimizeOptions options{.optimum = find_optimum(problem).value};
      PerAlgorithm<double> costs{};
      for (const auto each : kOptimizationAlgorithms) {
        costs[index_of(each)] = minimize(problem, each, options).summary.cost;
      }
      const AdaptiveAlgorithmSelector selector;
      const auto chosen = selector.select_algorithm(data, ProblemTraits::of(problem));
      QCOMPARE(selector.select_algorithm_adaptive(data, ProblemTraits::of(problem)), chosen);
      QVERIFY(costs[index_of(chosen)] <= 1.15 * std::ranges::min(costs));
    }
  }

  void scores_without_a_context_count_everywhere_but_leave_the_prior() {
    AdaptiveAlgorithmSelector selector;
    for (const auto each : kOptimizationAlgorithms) {
      for (int i = 0; i < 10; ++i) selector.record_performance(each, each == Adam ? 0.9 : 0.8);
    }
    QCOMPARE(selector.select_algorithm_adaptive(dense_), Adam);
    QCOMPARE(selector.select_algorithm_adaptive(sparse_), Adam);
    QCOMPARE(selector.select_algorithm(dense_), LBFGS);
  }

  void it_explores_until_it_finds_each_contexts_winner_and_keeps_both() {
    AdaptiveAlgorithmSelector selector;
    QCOMPARE(play(selector, dense_, Adam, 40), 10);
    QCOMPARE(play(selector, sparse_, GradientDescent, 300), 10);
    QCOMPARE(selector.select_algorithm_adaptive(dense_), Adam);
    QVERIFY(std::abs(selector.get_algorithm_score(Adam, dense_) - 0.7) < 0.1);
  }

  void it_forgets_a_winner_that_stops_winning() {
    AdaptiveAlgorithmSelector selector;
    QCOMPARE(play(selector, dense_, LBFGS, 200), 10);
    QCOMPARE(play(selector, dense_, MomentumGradientDescent, 40), 10);
  }

  void steady_scores_soon_outweigh_a_prior_that_is_a_little_wrong() {
    // L-BFGS takes two thirds of the passes of the prior's favourite, and the rest take more.
    AdaptiveAlgorithmSelector selector;
    TensorCharacteristics data = dense_;
    const ProblemTraits traits{.quadratic = true};
    QCOMPARE(selector.select_algorithm(data, traits), ConjugateGradient);
    const double favourite = selector.get_algorithm_score(ConjugateGradient, data, traits) - 0.15;
    ProblemRandom random(1);
    int late_wins = 0;
    for (int round = 0; round < 30; ++round, ++data.size) {
      const auto chosen = selector.select_algorithm_adaptive(data, traits);
      const double merit = chosen == LBFGS ? 0.044 : chosen == ConjugateGradient ? 0 : -0.05;
      selector.record_performance(chosen, favourite + merit + 0.02 * random.normal(), data, traits);
      late_wins += round >= 20 && chosen == LBFGS;
    }
    QVERIFY(late_wins >= 8);
  }

  void with_no_prior_it_knows_nothing_and_finds_any_winner() {
    const LearningSettings empty{.use_prior = false};
    const auto scores = AdaptiveAlgorithmSelector(empty).explain_choice(dense_).expected_scores;
    QCOMPARE(std::ranges::min(scores), std::ranges::max(scores));
    for (const auto winner : kOptimizationAlgorithms) {
      AdaptiveAlgorithmSelector selector(empty);
      QCOMPARE(play(selector, dense_, winner, 20), 10);
    }
  }

  void from_its_own_runs_alone_it_closes_the_gap_within_thirty_problems_of_each_change() {
    // Least squares, which suits conjugate gradient, and then logistic and lasso, which do not.
    AdaptiveAlgorithmSelector selector({.use_prior = false});
    double chosen_regret = 0;
    PerAlgorithm<double> single_regrets{};
    for (const uint64_t family : {8, 1, 10}) {
      for (uint32_t index = 0; index < 40; ++index) {
        const auto [context, costs, scores] = solve_family_problem(family, index);
        const auto& [data, traits] = context;
        const auto chosen = selector.select_algorithm_adaptive(data, traits);
        if (index < 30) {
          selector.record_performance(chosen, scores[index_of(chosen)], data, traits);
          continue;
        }
        const double best = std::ranges::min(costs);
        chosen_regret += std::log(costs[index_of(chosen)] / best);
        for (size_t i = 0; i < costs.size(); ++i) single_regrets[i] += std::log(costs[i] / best);
      }
    }
    QVERIFY(chosen_regret < 0.3 * std::ranges::min(single_regrets));
  }

  void with_no_exploration_it_keeps_to_the_first_that_does_well() {
    AdaptiveAlgorithmSelector selector({.use_prior = false, .exploration = 0});
    selector.record_performance(Adam, 0.6, dense_);
    QCOMPARE(selector.select_algorithm_adaptive(dense_), Adam);
    selector.set_settings({.use_prior = false});
    QVERIFY(selector.explain_choice(dense_).exploring);
    ASSAY_VERIFY_REFUSED(selector.set_settings({.exploration = -1}), "from 0 to 10");
    ASSAY_VERIFY_REFUSED(selector.set_settings({.forgetting = std::nan("")}), "from 0 to 1");
  }

  void forgetting_puts_the_latest_runs_first() {
    AdaptiveAlgorithmSelector selector({.use_prior = false, .forgetting = 0});
    for (int i = 0; i < 12; ++i) selector.record_performance(Adam, i < 8 ? 0.7 : 0.5, dense_);
    QVERIFY(selector.get_algorithm_score(Adam, dense_) > 0.6);
    for (const double forgetting : {0.6, 1.0}) {
      selector.set_settings({.use_prior = false, .forgetting = forgetting});
      QVERIFY(std::abs(selector.get_algorithm_score(Adam, dense_) - 0.5) < 0.02);
    }
  }

  void another_kind_of_objective_teaches_it_nothing() {
    AdaptiveAlgorithmSelector selector;
    const double before = selector.get_algorithm_score(LBFGS, dense_);
    selector.record_performance(LBFGS, 0, dense_, {.smooth = false, .quadratic = true});
    QCOMPARE(selector.get_algorithm_score(LBFGS, dense_), before);
  }

  void a_choice_is_explained_with_its_figures_whatever_the_data() {
    const AdaptiveAlgorithmSelector selector;
    for (const double condition : {1.0, HUGE_VAL, std::nan("")}) {
      const AlgorithmChoice choice = selector.explain_choice({0, condition, 1});
      const double expected = choice.expected_scores[index_of(choice.algorithm)];
      QVERIFY(expected > 0 && expected == std::ranges::max(choice.expected_scores));
      const std::string claim =
          fmt::format("{} is expected to score {:.3f}", title_of(choice.algorithm), expected);
      QVERIFY(choice.reasoning.find(claim) != std::string::npos);
    }
  }

  void the_manuals_example_runs() {
#include "docs/optimize.inc"
    QVERIFY(solution.summary.converged());
    QVERIFY(std::abs(solution.weights[0] - 1) < 1e-4 && std::abs(solution.weights[1] - 2) < 1e-4);
    QCOMPARE(selector.get_algorithm_score(algorithm), solution.summary.score);
  }
};

ASSAY_SUITE(AlgorithmSelectorTest)
#include "algorithm_selector_test.moc"
