#pragma once

#include <span>

#include "assay/optimize/objective.h"
#include "assay/optimize/problem.h"

namespace assay::optimize {

/// A Problem's objective. The hinge's corner is rounded off, less so after each sharpen().
class DataObjective final : public Objective {
 public:
  /// Reads the data once, for the columns' norms. `problem` must outlive this.
  explicit DataObjective(const Problem& problem);

  Vector start() const override { return Vector(scales_.size()); }
  const Vector& scales() const override { return scales_; }
  double l1_weight() const override { return problem_.lambda - ridge_; }
  Evaluation evaluate(const Vector& weights, Vector& gradient) override;
  void sharpen() override;

  const Problem& problem() const { return problem_; }
  /// The derivative of each row's loss by its prediction, at the last evaluate().
  const Vector& slopes() const { return slopes_; }

  /// The smooth value and its gradient, as if the data had only these rows.
  double evaluate_rows(std::span<const int64_t> rows, const Vector& weights,
                       Vector& gradient) const;
  /// Estimates from `rows` how the gradient has changed since an anchor whose slopes are known.
  void estimate_change(std::span<const int64_t> rows, const Vector& weights, const Vector& anchor,
                       const Vector& anchor_slopes, Vector& change) const;
  /// For least squares.
  void multiply_hessian(const Vector& direction, Vector& product) const;

 private:
  struct Loss {
    double value;
    double slope;
  };

  Loss loss_of(double prediction, double target) const;
  double lasso_bound(const Vector& gradient, double mean_loss) const;
  void judge_hinge(const Vector& weights, const Vector& gradient, double mean_hinge,
                   Evaluation& evaluation) const;

  const Problem& problem_;
  double ridge_;
  double smoothing_ = 1;  ///< The width of the margins over which the hinge is a parabola.
  Vector scales_;
  Vector slopes_;
};

}  // namespace assay::optimize
