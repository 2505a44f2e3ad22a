#include <cmath>

#include "assay/optimize/minimize.h"
#include "tests/support/suite.h"

using namespace assay;

class RefinementTest : public QObject {
  Q_OBJECT

  // The powers of 40 points from 0 to 1, up to the ninth. The condition number is about 4×10⁶.
  static DataMatrix powers() {
    std::vector<double> elements;
    for (int point = 0; point < 40; ++point) {
      for (int power = 0; power < 10; ++power) elements.push_back(std::pow(point / 39.0, power));
    }
    return DataMatrix(Tensor::from_values(elements).reshape({40, 10}));
  }

  static double largest_error(const std::vector<double>& weights,
                              const std::vector<double>& exact) {
    double largest = 0;
    for (size_t j = 0; j < exact.size(); ++j)
      largest = std::max(largest, std::abs(weights.at(j) - exact[j]));
    return largest;
  }

 private slots:
  void an_ill_conditioned_fit_gives_the_coefficients_that_made_its_targets() {
    const std::vector<double> exact{1, -2, 3, -4, 5, -6, 7, -8, 9, -10};
    Problem problem{powers(), {}, ObjectiveKind::LeastSquares};
    for (int row = 0; row < 40; ++row) problem.targets.push_back(problem.data.row_dot(row, exact));
    for (const auto algorithm :
         {OptimizationAlgorithm::ConjugateGradient, OptimizationAlgorithm::LBFGS}) {
      const Solution rough = minimize(problem, algorithm, {.refine = false});
      QVERIFY(rough.summary.converged() && largest_error(rough.weights, exact) > 0.1);
      const Solution refined = minimize(problem, algorithm);
      QVERIFY(refined.summary.refinement->converged &&
              largest_error(refined.weights, exact) < 1e-6);
      QCOMPARE(refined.summary.passes, rough.summary.passes);
    }
  }

  void repeated_columns_share_their_weight() {
    const Tensor data =
        Tensor::from_values<double>({1, 1, 0, 2, 2, 1, 3, 3, 0, 4, 4, 1}).reshape({4, 3});
    // For the two distinct columns XᵀX is 30 6 6 2 and Xᵀy is 35 7, so their weights are 7/6 and 0.
    const Problem problem{DataMatrix(data), {2, 2, 3, 5}, ObjectiveKind::LeastSquares};
    const Solution solution = minimize(problem, OptimizationAlgorithm::LBFGS);
    QVERIFY(solution.summary.refinement->converged);
    QVERIFY(largest_error(solution.weights, {7.0 / 12, 7.0 / 12, 0}) < 1e-9);
  }

  void logistic_weights_are_right_along_nearly_equal_columns() {
    // Two kinds of row, with odds of 3 and 1/2. With no ridge, each one's margin is its log odds.
    constexpr double kGap = 1e-7;
    std::vector<double> elements;
    for (int row = 0; row < 7; ++row) elements.insert(elements.end(), {1, row < 4 ? 1 : 1 + kGap});
    const Problem problem{DataMatrix(Tensor::from_values(elements).reshape({7, 2})),
                          {1, 1, 1, -1, 1, -1, -1},
                          ObjectiveKind::Logistic};
    const Solution solution = minimize(problem, OptimizationAlgorithm::LBFGS);
    const double second = (std::log(0.5) - std::log(3)) / kGap;
    QVERIFY(solution.summary.refinement->converged);
    QVERIFY(largest_error(solution.weights, {std::log(3) - second, second}) <
            1e-5 * std::abs(second));
  }

  void classes_that_a_plane_separates_have_no_minimum() {
    const Problem problem{
        DataMatrix(Tensor::from_values<double>({1, -2})), {1, -1}, ObjectiveKind::Logistic};
    QVERIFY(!minimize(problem, OptimizationAlgorithm::LBFGS).summary.refinement->converged);
  }

  void a_callers_own_tolerance_is_kept_to() {
    const Problem problem{powers(), std::vector<double>(40, 1), ObjectiveKind::LeastSquares};
    QVERIFY(
        !minimize(problem, OptimizationAlgorithm::LBFGS, {.tolerance = 1e-2}).summary.refinement);
  }
};

ASSAY_SUITE(RefinementTest)
#include "refinement_test.moc"
