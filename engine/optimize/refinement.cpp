// Newton's method, in which each step is a least-squares problem solved by LSQR (Paige and
// Saunders, 1982). LSQR never forms XᵀX, so its error grows with the condition number and not with
// its square, and it can tell when its answer is as good as a direct solver's.

#include <algorithm>

#include "engine/optimize/data_objective.h"
#include "engine/optimize/descent.h"

namespace assay::optimize {
namespace {

// LSQR stops when its answer is exact for data that differ by this share: a few roundings.
constexpr double kBackwardError = 1e-15;
// Newton's steps shrink quadratically, so after one this short the next would change nothing.
constexpr double kSettledNewtonStep = 1e-5;
// Classes that a plane separates have no minimum unless there is a ridge.
constexpr int kMostNewtonSteps = 20;
constexpr int kMostStepHalvings = 30;
// Rounding slows LSQR without bound on ill-conditioned data, unless its directions are kept
// orthogonal. Then it ends within a step for each variable. This many take 128 MiB.
constexpr size_t kMostOrthogonalVariables = 4096;
// Multiply-adds, worth some tens of seconds. Counting them keeps results the same on any machine.
constexpr double kMostRefinementWork = 3e10;
// Small problems get no more than this, which is reached sooner.
constexpr double kMostRefinementPasses = 1e5;
// A row's curvature divides its slope, so it must not vanish.
constexpr double kLeastRowCurvature = 1e-12;

double normalize(Vector& vector) {
  const double length = norm(vector);
  if (length > 0) scale(1 / length, vector);
  return length;
}

// The Newton step in the scaled variables minimises ‖A s − b‖. A has the data's rows, each weighted
// by the root of its curvature, and below them a row for each variable's ridge.
class NewtonSystem {
 public:
  NewtonSystem(const DataObjective& objective, const Vector& weights)
      : data_(objective.problem().data),
        scales_(objective.scales()),
        root_ridge_(std::sqrt(objective.problem().lambda)) {
    const auto rows = static_cast<double>(data_.rows());
    const bool is_logistic = objective.problem().objective == ObjectiveKind::Logistic;
    for (const double slope : objective.slopes()) {
      const double curvature = is_logistic ? std::abs(slope) * (1 - std::abs(slope)) : 1;
      roots_.push_back(std::sqrt(std::max(curvature, kLeastRowCurvature) / rows));
      right_side_.push_back(-slope / rows / roots_.back());
    }
    for (const double weight : weights) right_side_.push_back(-root_ridge_ * weight);
  }

  const Vector& right_side() const { return right_side_; }

  // image += A direction
  void add_product(const Vector& direction, Vector& image) const {
    Vector unscaled = direction;
    for (size_t j = 0; j < scales_.size(); ++j) unscaled[j] *= scales_[j];
    for (int64_t row = 0; row < data_.rows(); ++row) {
      image[row] += roots_[row] * data_.row_dot(row, unscaled);
    }
    add_scaled(root_ridge_, unscaled, std::span(image).last(scales_.size()));
  }

  // direction += Aᵀ image
  void add_transposed_product(const Vector& image, Vector& direction) const {
    Vector sum(scales_.size());
    for (int64_t row = 0; row < data_.rows(); ++row)
      data_.add_row(row, roots_[row] * image[row], sum);
    add_scaled(root_ridge_, std::span(image).last(scales_.size()), sum);
    for (size_t j = 0; j < scales_.size(); ++j) direction[j] += scales_[j] * sum[j];
  }

 private:
  const DataMatrix& data_;
  const Vector& scales_;
  double root_ridge_;
  Vector roots_;
  Vector right_side_;
};

class Refiner {
 public:
  Refiner(const Problem& problem, Vector& weights, const Monitor& monitor)
      : objective_(problem), weights_(weights), monitor_(monitor) {
    // Each step also sweeps several vectors of either length.
    constexpr double kVectorSweeps = 4;
    pass_work_ = kVectorSweeps * static_cast<double>(problem.data.rows() + problem.data.columns());
    for (int64_t row = 0; row < problem.data.rows(); ++row) {
      pass_work_ += 2 * static_cast<double>(problem.data.row_values(row).size());
    }
  }

  Refinement run() {
    const bool is_quadratic = objective_.problem().objective == ObjectiveKind::LeastSquares;
    value_ = value_at(weights_);
    for (int count = 0; count < kMostNewtonSteps; ++count) {
      Vector step(weights_.size());
      const bool solved = solve(NewtonSystem(objective_, weights_), step);
      const bool is_last = is_quadratic || norm(step) <= kSettledNewtonStep * scaled_length();
      const bool moved = take(step);
      if (!solved || !moved || is_last) return {passes_, solved && is_last};
    }
    return {passes_, false};
  }

 private:
  double value_at(const Vector& weights) {
    ++passes_;
    return objective_.smooth_value(weights);
  }

  double scaled_length() const {
    Vector scaled = weights_;
    for (size_t j = 0; j < scaled.size(); ++j) scaled[j] /= objective_.scales()[j];
    return norm(scaled);
  }

  bool take(Vector step) {
    for (size_t j = 0; j < step.size(); ++j) step[j] *= objective_.scales()[j];
    for (int halvings = 0; halvings < kMostStepHalvings; ++halvings, scale(0.5, step)) {
      Vector trial = weights_;
      add_scaled(1, step, trial);
      if (const double value = value_at(trial); value <= value_ * (1 + kValueRounding)) {
        weights_ = std::move(trial);
        value_ = value;
        return true;
      }
    }
    return false;
  }

  bool spend_pass(size_t kept_directions) {
    monitor_.report("Refining the weights", work_ / kMostRefinementWork);
    work_ += pass_work_ + 2 * static_cast<double>(kept_directions * weights_.size());
    return ++passes_ <= kMostRefinementPasses && work_ <= kMostRefinementWork;
  }

  // Returns whether it got there before the work ran out. The names are those of the paper.
  bool solve(const NewtonSystem& system, Vector& step) {
    Vector u = system.right_side();
    Vector v(step.size());
    double residual = normalize(u);
    system.add_transposed_product(u, v);
    double alpha = normalize(v);
    double rho_bar = alpha;
    double cosine = 1;
    double matrix_norm = 1;  // No less than this, since the columns are scaled.
    Vector w = v;
    std::vector<Vector> earlier;
    const double length = scaled_length();
    while (residual > kBackwardError * matrix_norm * length &&
           alpha * std::abs(cosine) > kBackwardError * matrix_norm) {
      if (earlier.size() == step.size()) return true;
      if (!spend_pass(earlier.size())) return false;
      if (step.size() <= kMostOrthogonalVariables) earlier.push_back(v);
      scale(-alpha, u);
      system.add_product(v, u);
      const double beta = normalize(u);
      matrix_norm = std::max(matrix_norm, std::hypot(alpha, beta));
      scale(-beta, v);
      system.add_transposed_product(u, v);
      for (const Vector& other : earlier) add_scaled(-dot(other, v), other, v);
      alpha = normalize(v);

      const double rho = std::hypot(rho_bar, beta);
      const double sine = beta / rho;
      cosine = rho_bar / rho;
      add_scaled(cosine * residual / rho, w, step);
      scale(-sine * alpha / rho, w);
      add_scaled(1, v, w);
      rho_bar = -cosine * alpha;
      residual *= sine;
    }
    return true;
  }

  DataObjective objective_;
  Vector& weights_;
  const Monitor& monitor_;
  double value_ = 0;
  double pass_work_ = 0;
  double work_ = 0;
  double passes_ = 0;
};

}  // namespace

Refinement refine_weights(const Problem& problem, std::vector<double>& weights,
                          const Monitor& monitor) {
  return Refiner(problem, weights, monitor).run();
}

}  // namespace assay::optimize
