#include "engine/optimize/data_objective.h"

#include <algorithm>

namespace assay::optimize {
namespace {

// The logistic loss curves at most this much. It also serves as typical of a smoothed hinge.
constexpr double kClassifierCurvature = 0.25;
// A larger cut makes fewer stages, each starting further from its answer.
constexpr double kSmoothingCut = 0.25;
// With unit curvature along each scaled variable, the least curvature that a stage allows for.
constexpr double kLeastScaledCurvature = 1e-2;

}  // namespace

DataObjective::DataObjective(const Problem& problem)
    : problem_(problem),
      ridge_(problem.objective == ObjectiveKind::Lasso ? 0 : problem.lambda),
      scales_(problem.data.columns()),
      slopes_(problem.data.rows()) {
  const DataMatrix& data = problem.data;
  const double curvature = classifies(problem.objective) ? kClassifierCurvature : 1;
  for (int64_t row = 0; row < data.rows(); ++row) {
    data.add_squared_row(row, curvature / data.rows(), scales_);
  }
  for (double& entry : scales_) entry = entry + ridge_ > 0 ? 1 / std::sqrt(entry + ridge_) : 1;
}

DataObjective::Loss DataObjective::loss_of(double prediction, double target) const {
  const double margin = prediction * target;
  if (problem_.objective == ObjectiveKind::Logistic) {
    const double odds = std::exp(-std::abs(margin));
    return {std::log1p(odds) + std::max(-margin, 0.0),
            -target * (margin > 0 ? odds : 1) / (1 + odds)};
  }
  if (problem_.objective == ObjectiveKind::Hinge) {
    const double dual = std::clamp((1 - margin) / smoothing_, 0.0, 1.0);
    return {dual * (1 - margin - dual * smoothing_ / 2), -target * dual};
  }
  const double residual = prediction - target;
  return {residual * residual / 2, residual};
}

Evaluation DataObjective::evaluate(const Vector& weights, Vector& gradient) {
  const DataMatrix& data = problem_.data;
  const double share = 1.0 / data.rows();
  gradient.assign(weights.size(), 0);
  double losses = 0;
  double hinges = 0;
  for (int64_t row = 0; row < data.rows(); ++row) {
    const double prediction = data.row_dot(row, weights);
    const Loss loss = loss_of(prediction, problem_.targets[row]);
    losses += loss.value;
    hinges += std::max(1 - prediction * problem_.targets[row], 0.0);
    slopes_[row] = loss.slope;
    data.add_row(row, loss.slope * share, gradient);
  }
  add_scaled(ridge_, weights, gradient);
  Evaluation evaluation;
  evaluation.smooth_value = evaluation.exact_value =
      losses * share + ridge_ * dot(weights, weights) / 2;
  if (problem_.objective == ObjectiveKind::Lasso) {
    evaluation.lower_bound = lasso_bound(gradient, losses * share);
  } else if (problem_.objective == ObjectiveKind::Hinge) {
    judge_hinge(weights, gradient, hinges * share, evaluation);
  }
  return evaluation;
}

// The dual point is the best multiple of the residual that is feasible.
double DataObjective::lasso_bound(const Vector& gradient, double mean_loss) const {
  if (mean_loss == 0) return 0;
  double steepest = 0;
  for (const double entry : gradient) steepest = std::max(steepest, std::abs(entry));
  const double gain = -dot(slopes_, problem_.targets) / problem_.data.rows();
  const double multiple = std::clamp(gain / (2 * mean_loss), 0.0, problem_.lambda / steepest);
  return multiple * (gain - multiple * mean_loss);
}

// The smoothed slopes are a feasible dual point of the true hinge, as is any fraction of them.
void DataObjective::judge_hinge(const Vector& weights, const Vector& gradient, double mean_hinge,
                                Evaluation& evaluation) const {
  const double mean_dual = -dot(slopes_, problem_.targets) / problem_.data.rows();
  double dual_penalty = 0;
  double dual_margin = 0;
  double descent_left = 0;
  for (size_t j = 0; j < weights.size(); ++j) {
    const double pull = ridge_ * weights[j] - gradient[j];
    dual_penalty += pull * pull / (2 * ridge_);
    dual_margin += pull * weights[j];
    const double curvature = std::max(ridge_, kLeastScaledCurvature / (scales_[j] * scales_[j]));
    descent_left += gradient[j] * gradient[j] / (2 * curvature);
  }
  const double fraction = mean_dual < 2 * dual_penalty ? mean_dual / (2 * dual_penalty) : 1;
  evaluation.lower_bound = fraction * (mean_dual - fraction * dual_penalty);
  evaluation.exact_value = mean_hinge + ridge_ * dot(weights, weights) / 2;
  const double smoothing_gap = mean_hinge - (mean_dual - dual_margin);
  evaluation.smoothing_gap = descent_left < smoothing_gap ? smoothing_gap : 0;
}

void DataObjective::sharpen() { smoothing_ *= kSmoothingCut; }

double DataObjective::evaluate_rows(std::span<const int64_t> rows, const Vector& weights,
                                    Vector& gradient) const {
  gradient = weights;
  scale(ridge_, gradient);
  double losses = 0;
  for (const int64_t row : rows) {
    const Loss loss = loss_of(problem_.data.row_dot(row, weights), problem_.targets[row]);
    losses += loss.value;
    problem_.data.add_row(row, loss.slope / rows.size(), gradient);
  }
  return losses / rows.size() + ridge_ * dot(weights, weights) / 2;
}

void DataObjective::estimate_change(std::span<const int64_t> rows, const Vector& weights,
                                    const Vector& anchor, const Vector& anchor_slopes,
                                    Vector& change) const {
  subtract(weights, anchor, change);
  scale(ridge_, change);
  for (const int64_t row : rows) {
    const Loss loss = loss_of(problem_.data.row_dot(row, weights), problem_.targets[row]);
    problem_.data.add_row(row, (loss.slope - anchor_slopes[row]) / rows.size(), change);
  }
}

void DataObjective::multiply_hessian(const Vector& direction, Vector& product) const {
  const DataMatrix& data = problem_.data;
  product = direction;
  scale(ridge_, product);
  for (int64_t row = 0; row < data.rows(); ++row) {
    data.add_row(row, data.row_dot(row, direction) / data.rows(), product);
  }
}

}  // namespace assay::optimize
