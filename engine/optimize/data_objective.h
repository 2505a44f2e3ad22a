#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "assay/core/monitor.h"
#include "assay/optimize/problem.h"
#include "assay/optimize/run_summary.h"
#include "engine/optimize/vectors.h"

namespace assay::optimize {

/// What one evaluation tells about the problem itself, rather than its smoothed form.
struct Evaluation {
  double smooth_value = 0;            ///< Of the function whose gradient was given. No L1 term.
  double exact_value = 0;             ///< With no smoothing, and no L1 term.
  std::optional<double> lower_bound;  ///< On the optimum, from the dual, if that is the test.
  /// The part of the duality gap that the smoothing causes, once that outweighs what further
  /// descent can gain. Until then, 0.
  double smoothing_gap = 0;
};

/// A smooth function and an L1 term, in the caller's own variables.
class Objective {
 public:
  virtual ~Objective() = default;

  virtual Vector start() const = 0;
  /// A step of `scales()[j]` in each variable j should change the gradient about equally.
  virtual const Vector& scales() const = 0;
  virtual double l1_weight() const = 0;
  virtual Evaluation evaluate(const Vector& weights, Vector& gradient) = 0;
  /// Smooths less from now on.
  virtual void sharpen() {}
};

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

  /// With no L1 term.
  double smooth_value(const Vector& weights) {
    Vector gradient;
    return evaluate(weights, gradient).smooth_value;
  }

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

/// Takes `weights` at which the gradient of a least-squares or logistic problem is small to the
/// minimum itself. On ill-conditioned data that can be far away: a gradient of 10⁻⁶ says nothing
/// about the directions whose singular values are under 10⁻³ of the largest. The objective never
/// rises. Throws Cancelled.
Refinement refine_weights(const Problem& problem, std::vector<double>& weights,
                          const Monitor& monitor);

}  // namespace assay::optimize
