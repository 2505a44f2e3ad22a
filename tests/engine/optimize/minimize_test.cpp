#include "assay/optimize/minimize.h"

#include <algorithm>
#include <cmath>

#include "engine/optimize/problem_generator.h"
#include "tests/support/suite.h"

using namespace assay;

namespace assay::test {

using Values = std::vector<double>;

constexpr int64_t kRows = 60;
constexpr int64_t kColumns = 6;

/// Small enough to solve by methods that share nothing with the optimisers.
struct PlainProblem {
  std::vector<Values> rows;
  Values targets;
  ObjectiveKind kind;
  double lambda = 0.05;

  explicit PlainProblem(ObjectiveKind objective) : kind(objective) {
    ProblemRandom random(7);
    for (int64_t i = 0; i < kRows; ++i) {
      Values& row = rows.emplace_back(kColumns);
      // The last column stays empty.
      for (int64_t j = 0; j + 1 < kColumns; ++j) {
        row[j] = random.uniform() < 0.3 ? 0 : random.normal() + 0.5;
      }
      targets.push_back(row[0] - row[1] + random.normal() > 0 ? 1 : -1);
    }
  }

  double predict(int64_t i, const Values& weights) const {
    double sum = 0;
    for (int64_t j = 0; j < kColumns; ++j) sum += rows[i][j] * weights[j];
    return sum;
  }

  double value(const Values& weights) const {
    double sum = 0;
    for (int64_t i = 0; i < kRows; ++i) {
      const double margin = targets[i] * predict(i, weights);
      sum += kind == ObjectiveKind::Logistic ? std::log(1 + std::exp(-margin))
             : kind == ObjectiveKind::Hinge  ? std::max(0.0, 1 - margin)
                                             : (1 - margin) * (1 - margin) / 2;
    }
    sum /= kRows;
    for (const double w : weights) {
      sum += lambda * (kind == ObjectiveKind::Lasso ? std::abs(w) : w * w / 2);
    }
    return sum;
  }

  // Coordinate ascent on the dual.
  Values solve_hinge() const {
    Values weights(kColumns);
    Values duals(kRows);
    for (int64_t turn = 0; turn < 5000 * kRows; ++turn) {
      const int64_t i = turn % kRows;
      const double slack = 1 - targets[i] * predict(i, weights);
      const double dual =
          std::clamp(duals[i] + slack / predict(i, rows[i]), 0.0, 1 / (lambda * kRows));
      for (int64_t j = 0; j < kColumns; ++j) {
        weights[j] += (dual - duals[i]) * targets[i] * rows[i][j];
      }
      duals[i] = dual;
    }
    return weights;
  }

  // A ternary search along each coordinate in turn.
  double optimum() const {
    if (kind == ObjectiveKind::Hinge) return value(solve_hinge());
    Values weights(kColumns);
    for (int64_t turn = 0; turn < 30 * kColumns; ++turn) {
      double low = -5;
      double high = 5;
      const auto at = [&](double w) {
        weights[turn % kColumns] = w;
        return value(weights);
      };
      while (high - low > 1e-10) {
        const double third = (high - low) / 3;
        at(low + third) < at(high - third) ? high -= third : low += third;
      }
    }
    return value(weights);
  }

  Problem posed(bool sparse = false, int64_t batch = 0) const {
    Values elements;
    for (const Values& row : rows) elements.insert(elements.end(), row.begin(), row.end());
    const Tensor dense = Tensor::from_values(elements).reshape({kRows, kColumns});
    return {sparse ? DataMatrix(SparseMatrix::from_dense(dense)) : DataMatrix(dense), targets, kind,
            lambda, batch};
  }
};

double rosenbrock(std::span<const double> x, std::span<double> gradient) {
  const double bend = x[1] - x[0] * x[0];
  gradient[0] = -400 * x[0] * bend - 2 * (1 - x[0]);
  gradient[1] = 200 * bend;
  return 100 * bend * bend + (1 - x[0]) * (1 - x[0]);
}

}  // namespace assay::test

using namespace assay::test;

class MinimizeTest : public QObject {
  Q_OBJECT

 private slots:
  void every_optimiser_solves_a_lasso_that_is_flat_in_most_directions() {
    const Tensor row = Tensor::from_values<double>(
        {-0.4373059705455098, -0.4909286594689887, 0.9634550391900102, -0.6524785456758274});
    Problem problem{DataMatrix(row.reshape({1, 4})), {1}, ObjectiveKind::Lasso};
    problem.lambda = default_lambda(problem);
    // Only the largest element gets a weight, which leaves a residual of 0.01.
    const double optimum = 0.01 * 0.01 / 2 + 0.01 * 0.99;
    for (const auto each : kOptimizationAlgorithms) {
      const RunSummary run = minimize(problem, each).summary;
      QVERIFY(run.converged() && run.objective < optimum * (1 + 1e-4));
    }
  }

  void a_run_converges_though_rounding_hides_all_its_gain() {
    for (uint64_t seed = 0; seed < 20; ++seed) {
      ProblemRandom random(seed);
      std::vector<double> elements(200);
      for (double& element : elements) element = 1e-9 * random.normal();
      const DataMatrix data(Tensor::from_values(elements).reshape({40, 5}));
      const Problem problem = plant_problem(data, ObjectiveKind::Logistic, 10, random);
      QVERIFY(minimize(problem, OptimizationAlgorithm::LBFGS).summary.converged());
    }
  }

  void every_optimiser_reaches_every_optimum_dense_or_sparse_full_or_in_batches() {
    for (const auto& [kind, name] : kObjectiveNames.entries) {
      const PlainProblem plain(kind);
      const double optimum = plain.optimum();
      for (const auto algorithm : kOptimizationAlgorithms) {
        for (const int form : {0, 1, 2, 3}) {
          const auto [weights, run] = minimize(plain.posed(form % 2, form / 2 * 7), algorithm);
          const std::string label =
              fmt::format("{}, {}, form {}: {}", name, title_of(algorithm), form, run.finding);
          QVERIFY2(run.converged(), label.c_str());
          QVERIFY2(std::abs(run.objective - plain.value(weights)) < 1e-12, label.c_str());
          QVERIFY2(std::abs(run.objective / optimum - 1) <= default_tolerance(kind), label.c_str());
        }
      }
    }
  }

  void given_the_optimum_every_run_stops_at_the_same_distance_from_it() {
    for (const auto& [kind, name] : kObjectiveNames.entries) {
      const PlainProblem plain(kind);
      const double tolerance = default_tolerance(kind);
      const Optimum found = find_optimum(plain.posed(false, 7));
      QVERIFY(found.is_proven && std::abs(found.value / plain.optimum() - 1) <= tolerance / 10);
      const double fall = plain.value(Values(kColumns)) - found.value;
      const double level =
          found.value + tolerance * (kind == ObjectiveKind::LeastSquares ? fall : found.value);
      for (const auto algorithm : kOptimizationAlgorithms) {
        const RunSummary run = minimize(plain.posed(), algorithm, {.optimum = found.value}).summary;
        QVERIFY(run.converged() && run.cost == run.passes && run.objective <= level);
        QVERIFY(run.curve.end()[-2].objective > level);
        // One that is not told goes on, but is scored alike.
        const RunSummary alone = minimize(plain.posed(), algorithm).summary;
        QVERIFY(alone.cost <= alone.passes && alone.cost <= run.cost);
        QVERIFY(kind == ObjectiveKind::Hinge || alone.cost >= 0.85 * run.cost - 1);
      }
    }
  }

  void a_hinge_whose_optimum_is_tiny_still_comes_within_its_share_of_it() {
    PlainProblem plain(ObjectiveKind::Hinge);
    for (int64_t i = 0; i < kRows; ++i) plain.rows[i][0] += 20 * plain.targets[i];
    const double optimum = find_optimum(plain.posed()).value;
    const RunSummary run =
        minimize(plain.posed(), OptimizationAlgorithm::LBFGS, {.optimum = optimum}).summary;
    QVERIFY(optimum < 1e-3 && run.converged() && run.objective <= 1.01 * optimum);
  }

  void a_small_gradient_far_from_the_optimum_does_not_win() {
    ProblemRandom random(1);
    Problem problem =
        generate_problem({.rows = 30, .columns = 12, .condition_number = 1e6}, random).problem;
    for (double& target : problem.targets) target = random.normal();
    const double optimum = find_optimum(problem).value;
    const auto cg = OptimizationAlgorithm::ConjugateGradient;
    const RunSummary alone = minimize(problem, cg, {.tolerance = 1e-3}).summary;
    const RunSummary told = minimize(problem, cg, {.tolerance = 1e-3, .optimum = optimum}).summary;
    QVERIFY(alone.converged() && alone.objective > 1.05 * optimum);
    QVERIFY(told.converged() && told.objective < 1.001 * optimum);
    ASSAY_VERIFY_REFUSED(minimize(problem, cg, {.optimum = HUGE_VAL}), "must be finite");
  }

  void the_duality_gap_never_understates_the_error() {
    for (const auto kind : {ObjectiveKind::Lasso, ObjectiveKind::Hinge}) {
      const PlainProblem plain(kind);
      const double optimum = plain.optimum();
      for (const auto algorithm : kOptimizationAlgorithms) {
        const RunSummary run = minimize(plain.posed(), algorithm, {.tolerance = 1e-5}).summary;
        for (const CurvePoint& point : run.curve) {
          QVERIFY(point.error == 1 || point.objective / optimum - 1 <= point.error + 1e-12);
        }
      }
    }
  }

  void the_units_of_a_column_do_not_matter() {
    PlainProblem plain(ObjectiveKind::LeastSquares);
    plain.lambda = 0;
    PlainProblem rescaled = plain;
    for (Values& row : rescaled.rows) row[0] = std::ldexp(row[0], 40);
    for (const auto algorithm : kOptimizationAlgorithms) {
      const RunSummary run = minimize(rescaled.posed(), algorithm).summary;
      QVERIFY(run.converged());
      QCOMPARE(run.passes, minimize(plain.posed(), algorithm).summary.passes);
    }
  }

  void linear_cg_takes_a_pass_for_each_dimension() {
    const Problem problem = PlainProblem(ObjectiveKind::LeastSquares).posed();
    // Half for scaling, a first gradient, five columns that are not empty, and a confirmation.
    QCOMPARE(minimize(problem, OptimizationAlgorithm::ConjugateGradient).summary.passes, 7.5);
  }

  void every_call_of_a_callers_function_is_a_pass() {
    for (const auto algorithm : kOptimizationAlgorithms) {
      double calls = 0;
      const auto counted = [&](std::span<const double> x, std::span<double> gradient) {
        ++calls;
        return rosenbrock(x, gradient);
      };
      const auto [x, run] = minimize({counted, {-1.2, 1}}, algorithm, {.budget = 50'000});
      QVERIFY2(run.converged(), run.finding.c_str());
      QCOMPARE(run.passes, calls);
      QCOMPARE(run.score, 1 - std::log(calls) / std::log(100'000));
      QVERIFY(std::abs(x[0] - 1) < 1e-2 && std::abs(x[1] - 1) < 1e-2);
    }
  }

  void an_l1_term_gives_exact_zeros() {
    const auto distance = [](std::span<const double> x, std::span<double> gradient) {
      gradient[0] = x[0] - 3;
      gradient[1] = x[1] + 0.5;
      return (gradient[0] * gradient[0] + gradient[1] * gradient[1]) / 2;
    };
    for (const auto algorithm : kOptimizationAlgorithms) {
      const auto [x, run] = minimize({distance, {-4, 2}, 1}, algorithm);
      QVERIFY(run.converged() && std::abs(x[0] - 2) < 1e-4);
      QVERIFY(x[1] == 0);
    }
  }

  void a_step_outside_the_domain_is_taken_back() {
    const auto barrier = [](std::span<const double> x, std::span<double> gradient) {
      gradient[0] = 100 - 1 / x[0];
      return 100 * x[0] - std::log(x[0]);
    };
    for (const auto algorithm : kOptimizationAlgorithms) {
      const auto [x, run] = minimize({barrier, {0.5}}, algorithm);
      QVERIFY2(run.converged() && std::abs(x[0] - 0.01) < 1e-6, run.finding.c_str());
    }
  }

  void a_function_with_no_minimum_diverges() {
    const auto dome = [](std::span<const double> x, std::span<double> gradient) {
      gradient[0] = -2 * x[0];
      return -x[0] * x[0];
    };
    const auto undefined = [](std::span<const double>, std::span<double>) { return std::nan(""); };
    for (const auto algorithm : kOptimizationAlgorithms) {
      QCOMPARE(minimize({dome, {1}}, algorithm).summary.diagnosis, Diagnosis::Diverged);
      QCOMPARE(minimize({undefined, {1}}, algorithm).summary.diagnosis, Diagnosis::Diverged);
    }
  }

  void a_wrong_gradient_stalls() {
    const auto misleading = [](std::span<const double> x, std::span<double> gradient) {
      gradient[0] = -2 * x[0];
      return x[0] * x[0];
    };
    for (const auto algorithm : kOptimizationAlgorithms) {
      const RunSummary run = minimize({misleading, {1}}, algorithm).summary;
      QVERIFY2(run.diagnosis == Diagnosis::Stalled, title_of(algorithm).begin());
      QCOMPARE(run.objective, 1.0);
    }
  }

  void a_run_keeps_to_its_budget_and_then_scores_zero() {
    for (const auto algorithm : kOptimizationAlgorithms) {
      for (const int64_t batch : {0, 7}) {
        for (const auto& [kind, name] : kObjectiveNames.entries) {
          const Problem problem = PlainProblem(kind).posed(false, batch);
          const RunSummary run = minimize(problem, algorithm, {5, 1e-9}).summary;
          QCOMPARE(run.diagnosis, Diagnosis::OutOfBudget);
          QVERIFY(run.passes > 4 && run.passes <= 5 && run.cost == 10 && run.score == 0);
        }
      }
    }
  }

  void a_long_curve_is_thinned_and_keeps_its_ends() {
    const RunSummary run =
        minimize({rosenbrock, {-1.2, 1}}, OptimizationAlgorithm::Adam, {.budget = 300}).summary;
    QCOMPARE(run.curve.size(), 128U);
    QCOMPARE(run.curve.front().objective, 24.2);
    QCOMPARE(run.curve.back().passes, run.passes);
    QVERIFY(std::ranges::is_sorted(run.curve, std::greater(), &CurvePoint::error));
  }

  void data_of_zeros_has_converged_at_the_start() {
    for (const auto& [kind, name] : kObjectiveNames.entries) {
      const Problem problem{DataMatrix(Tensor::zeros(DType::Float32, {2, 3})), {1, -1}, kind, 1};
      const RunSummary run = minimize(problem, OptimizationAlgorithm::LBFGS).summary;
      QVERIFY(run.converged() && run.passes == 1.5);
    }
  }

  void a_monitor_stops_a_run() {
    for (const auto algorithm : kOptimizationAlgorithms) {
      int polls = 0;
      QVERIFY_THROWS_EXCEPTION(Cancelled, minimize({rosenbrock, {-1.2, 1}}, algorithm, {},
                                                   {.should_stop = [&] { return ++polls > 5; }}));
    }
  }

  void ill_posed_problems_are_refused() {
    const auto adam = OptimizationAlgorithm::Adam;
    PlainProblem plain(ObjectiveKind::Hinge);
    ASSAY_VERIFY_REFUSED(minimize(plain.posed(), adam, {.budget = 0}), "budget");
    ASSAY_VERIFY_REFUSED(minimize(plain.posed(), adam, {.tolerance = 2}), "tolerance");
    plain.lambda = 0;
    ASSAY_VERIFY_REFUSED(minimize(plain.posed(), adam), "lambda above 0");
    plain.targets[4] = 2;
    ASSAY_VERIFY_REFUSED(minimize(plain.posed(), adam), "row 5 has the target 2");
    plain.rows[2][1] = HUGE_VAL;
    ASSAY_VERIFY_REFUSED(minimize(plain.posed(), adam), "row 3 of the data");
    ASSAY_VERIFY_REFUSED(minimize({rosenbrock, {1, 1}, 0, {1}}, adam), "scale for each");
  }
};

ASSAY_SUITE(MinimizeTest)
#include "minimize_test.moc"
