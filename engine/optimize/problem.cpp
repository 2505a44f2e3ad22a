#include "assay/optimize/problem.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace assay {
namespace {

// Within these, the squares of products of two numbers still fit a double.
constexpr double kLargestMagnitude = 1e70;
constexpr double kSmallestMagnitude = 1e-70;
// L-BFGS holds some eighty vectors of this length, which is over 6 GB.
constexpr int64_t kMostVariables = 10'000'000;

constexpr double kDefaultRidge = 1e-3;
constexpr double kDefaultLassoShare = 0.01;

double largest_in_row(std::span<const double> values, std::string_view what, int64_t row) {
  double largest = 0;
  for (const double value : values) {
    if (!(std::abs(value) <= kLargestMagnitude)) {
      refuse("row {} of the {} holds {}: numbers must be finite, and at most {} in size", row + 1,
             what, value, kLargestMagnitude);
    }
    largest = std::max(largest, std::abs(value));
  }
  return largest;
}

void validate_data(const Problem& problem) {
  const DataMatrix& data = problem.data;
  if (data.rows() == 0 || data.columns() == 0) refuse("the data is empty");
  if (data.columns() > kMostVariables) {
    refuse("the data has {} columns, and the limit is {}", data.columns(), kMostVariables);
  }
  if (std::ssize(problem.targets) != data.rows()) {
    refuse("the data has {} rows, but there are {} targets", data.rows(), problem.targets.size());
  }
  double largest_element = 0;
  double largest_target = 0;
  for (int64_t row = 0; row < data.rows(); ++row) {
    const double& target = problem.targets[row];
    largest_element = std::max(largest_element, largest_in_row(data.row_values(row), "data", row));
    largest_target = std::max(largest_target, largest_in_row({&target, 1}, "targets", row));
    if (classifies(problem.objective) && std::abs(target) != 1) {
      refuse("row {} has the target {}, but classes must be -1 or +1", row + 1, target);
    }
  }
  for (const double largest : {largest_element, largest_target}) {
    if (largest > 0 && largest < kSmallestMagnitude) {
      refuse("the data or the targets are no larger than {}: scale them up", largest);
    }
  }
}

}  // namespace

void validate(const Problem& problem) {
  validate_data(problem);
  if (std::isnan(problem.lambda) || problem.lambda < 0 ||
      problem.lambda > kLargestMagnitude * kLargestMagnitude) {
    refuse("lambda is {}: it must be finite, and not negative", problem.lambda);
  }
  if (problem.lambda == 0 &&
      (problem.objective == ObjectiveKind::Lasso || problem.objective == ObjectiveKind::Hinge)) {
    refuse("{} needs a lambda above 0, or no duality gap can prove that it has converged",
           kObjectiveNames.name(problem.objective));
  }
  if (problem.batch < 0) refuse("a batch cannot have {} rows", problem.batch);
}

void validate(const FunctionProblem& problem) {
  const auto finite = [](double value) { return std::isfinite(value); };
  const auto positive = [](double value) { return std::isfinite(value) && value > 0; };
  if (!problem.evaluate) refuse("the problem has no function");
  if (problem.start.empty() || !std::ranges::all_of(problem.start, finite)) {
    refuse("the start must have at least one variable, and be finite");
  }
  if (problem.l1_weight != 0 && !positive(problem.l1_weight)) {
    refuse("the L1 weight is {}: it must be finite, and not negative", problem.l1_weight);
  }
  if (!problem.scales.empty() && (problem.scales.size() != problem.start.size() ||
                                  !std::ranges::all_of(problem.scales, positive))) {
    refuse("there must be a positive scale for each of the {} variables", problem.start.size());
  }
}

double default_lambda(const Problem& problem) {
  if (problem.objective == ObjectiveKind::LeastSquares) return 0;
  if (problem.objective != ObjectiveKind::Lasso) return kDefaultRidge;
  validate_data(problem);
  std::vector<double> correlations(problem.data.columns());
  for (int64_t row = 0; row < problem.data.rows(); ++row) {
    problem.data.add_row(row, problem.targets[row], correlations);
  }
  double largest = 0;
  for (const double value : correlations) largest = std::max(largest, std::abs(value));
  // With no correlation at all, zero is the answer for every λ.
  return largest > 0 ? kDefaultLassoShare * largest / problem.data.rows() : kDefaultRidge;
}

double default_tolerance(ObjectiveKind objective) {
  if (objective == ObjectiveKind::Lasso) return 1e-4;
  return objective == ObjectiveKind::Hinge ? 1e-2 : 1e-6;
}

std::vector<double> as_classes(std::span<const double> labels) {
  if (labels.empty()) return {};
  const auto [low, high] = std::ranges::minmax(labels);
  if (low == high && std::abs(low) != 1) return {};
  std::vector<double> classes;
  for (const double label : labels) {
    if (label != low && label != high) return {};
    classes.push_back(low == high ? label : label == high ? 1 : -1);
  }
  return classes;
}

std::vector<double> row_sums(const DataMatrix& data) {
  std::vector<double> sums(data.rows());
  for (int64_t row = 0; row < data.rows(); ++row) {
    const std::span<const double> values = data.row_values(row);
    sums[row] = std::accumulate(values.begin(), values.end(), 0.0);
  }
  return sums;
}

}  // namespace assay
