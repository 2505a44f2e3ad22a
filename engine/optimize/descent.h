#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <optional>
#include <random>

#include "assay/core/monitor.h"
#include "assay/optimize/minimize.h"
#include "engine/optimize/data_objective.h"
#include "engine/optimize/vectors.h"

namespace assay::optimize {

/// Values of an objective that differ by a smaller share may be in either order.
inline constexpr double kValueRounding = 1e-13;

/// The one test for convergence. It sees each point that an optimiser evaluates, keeps the best,
/// and records the curve. It goes by the distance from the optimum if it is told that.
class ConvergenceTest {
 public:
  ConvergenceTest(ObjectiveKind kind, const MinimizeOptions& options);

  /// With no optimum, the test is on the duality gap if there is a `lower_bound`, and otherwise on
  /// `gradient_norm`.
  void observe(double passes, const Vector& weights, double objective, double gradient_norm,
               std::optional<double> lower_bound);
  /// Adds to the curve a point known only by recurrence, which proves nothing. Returns whether it
  /// would pass the test.
  bool observe_estimate(double passes, double objective, double gradient_norm);

  /// Whether the run has converged, diverged or long made no progress.
  bool decided() const { return verdict_.has_value(); }
  double tolerance() const { return tolerance_; }
  const Vector& best_weights() const { return best_weights_; }

  /// An undecided run is out of budget if `exhausted`, and has stalled if not.
  RunSummary summarize(double passes, bool exhausted) const;
  /// Scores a run that converged without knowing the optimum as if it had known, so that its score
  /// compares with those of runs that did. If it stopped short, its refinement counts too.
  void score_in_hindsight(double optimum, RunSummary& summary) const;

 private:
  double distance_from(double optimum, double objective) const;
  std::string describe_error() const;
  void set_cost(double cost, RunSummary& summary) const;
  void extend_curve(double passes, double objective, double error);
  std::string explain(Diagnosis diagnosis, double passes) const;

  ObjectiveKind kind_;
  double tolerance_;
  double budget_;
  std::optional<double> optimum_;
  std::optional<Diagnosis> verdict_;
  double first_objective_ = 0;
  double first_gradient_norm_ = 0;
  double best_objective_ = std::numeric_limits<double>::infinity();
  double least_error_ = 1;
  double last_progress_ = 0;  ///< In passes.
  std::optional<double> best_bound_;
  Vector best_weights_;
  std::vector<CurvePoint> curve_;
};

/// A place in the scaled variables.
struct Point {
  Vector position;
  Vector gradient;   ///< Of the smooth part.
  double value = 0;  ///< With the L1 term. Infinite where the value or gradient is not finite.
  Vector slopes;     ///< With mini-batches, each row's: what makes the point an anchor.

  double rounding() const { return kValueRounding * std::abs(value); }
};

class Descent;

/// Descends from start() while the descent is active(). Returning sooner means that it has stalled.
using Optimizer = void (*)(Descent& descent);

/// All that an optimiser sees of a problem. It scales the variables, counts every product with the
/// data, shows each point to the ConvergenceTest, and restarts the optimiser for each stage of
/// smoothing.
class Descent {
 public:
  /// `data` is the same object as `objective`, or null for a caller's function.
  Descent(Objective& objective, DataObjective* data, ConvergenceTest& convergence, double budget,
          uint64_t seed, const Monitor& monitor);

  RunSummary run(Optimizer optimizer);

  /// Whether the optimiser should go on. Throws Cancelled.
  bool active() const;
  /// Already evaluated.
  const Point& start() const { return start_; }
  /// Fills in the rest of the point from its position, for one pass.
  void evaluate(Point& point);
  /// A guess at how many gradients long a first step from `point` should be.
  double first_step(const Point& point) const;

  // The L1 term.
  bool has_l1() const { return objective_.l1_weight() > 0; }
  double l1_weight(size_t variable) const { return objective_.l1_weight() * scales_[variable]; }
  /// Its proximal map: moves `value` towards 0 by `step` times the weight, but not past.
  double shrink(size_t variable, double value, double step) const {
    const double reach = step * l1_weight(variable);
    return value - std::clamp(value, -reach, reach);
  }
  /// A gradient step, then shrink().
  void proximal_step(Vector& position, const Vector& gradient, double step) const {
    for (size_t j = 0; j < position.size(); ++j) {
      position[j] = shrink(j, position[j] - step * gradient[j], step);
    }
  }
  /// The shortest subgradient, which without an L1 term is the gradient.
  void pseudo_gradient(const Point& point, Vector& result) const;

  // Quadratics.
  bool quadratic() const;
  /// For one pass.
  void multiply_hessian(const Vector& direction, Vector& product);
  /// Shows a point that was updated by recurrence. Returns whether to evaluate() it now, because it
  /// seems to have converged or the budget allows nothing more.
  bool should_confirm(const Point& point);

  // Mini-batches.
  /// How many make up the data; 1 for full batches.
  int64_t batches() const;
  int64_t batch_rows() const { return data_->problem().batch; }
  /// An unbiased gradient from the next batch, whose variance vanishes near `anchor` (SVRG).
  void estimate_gradient(const Point& anchor, const Vector& position, Vector& gradient);
  /// For optimisers whose line searches need the function to hold still. With mini-batches, this
  /// first runs `optimizer` briefly on one batch, then on ever larger samples; then on all the
  /// data.
  void run_on_growing_samples(Optimizer optimizer);

 private:
  void unscale(const Vector& position, Vector& weights) const;
  void rescale(Vector& gradient) const;
  void complete(Point& point, double smooth_value) const;
  /// At `weights_`.
  double l1_term() const;
  void evaluate_on_sample(Point& point);
  void spend(double passes);
  bool exhausted() const { return passes_ + 1 > budget_; }
  void warm_up(Optimizer optimizer);

  Objective& objective_;
  DataObjective* data_;
  ConvergenceTest& convergence_;
  const Monitor& monitor_;
  const Vector& scales_;
  double budget_;
  double passes_ = 0;
  double next_report_ = 0;
  Point start_;
  std::optional<Point> stage_end_;  ///< Set once the smoothing should be cut, or a sample is done.
  Vector weights_;
  Vector scratch_;

  std::mt19937_64 random_;
  std::vector<int64_t> shuffled_rows_;
  size_t next_row_ = 0;
  std::span<const int64_t> sample_;  ///< Unless empty, evaluate() uses only these rows.
  int sample_evaluations_ = 0;
  Point sample_best_;
  bool warmed_up_ = false;
};

/// Zeroes the parts of `direction` that would move a zero variable uphill under an L1 term.
void confine_to_orthant(const Descent& descent, const Point& from, const Vector& pseudo_gradient,
                        Vector& direction);

/// Finds a step along a downhill `direction` that meets the strong Wolfe conditions: enough
/// decrease, and a slope no steeper than `flatness` times the first. Under an L1 term, variables
/// stop at zero rather than change sign, and a step that stops one needs only the decrease.
/// Tries `step` first. Returns the step taken, with the point in `to`, or 0 if none lowers the
/// value.
double search_line(Descent& descent, const Point& from, const Vector& pseudo_gradient,
                   const Vector& direction, double step, double flatness, Point& to);

/// An update that needs only a gradient, however noisy, and a learning rate.
struct StepRule {
  std::function<void(Vector& position, const Vector& gradient, double rate)> step;
  /// Forgets any momentum, because the position has been put back to this one.
  std::function<void(const Vector& position)> restart = [](const Vector&) {};
};

/// Applies `rule` an epoch at a time: once for each mini-batch, or ten times with full batches.
/// An epoch that lowers the objective raises the rate. Any other is undone, and halves it.
void run_epochs(Descent& descent, double rate, const StepRule& rule);

/// A rate at which plain mini-batch steps should be stable.
double mini_batch_rate(const Descent& descent);

}  // namespace assay::optimize
