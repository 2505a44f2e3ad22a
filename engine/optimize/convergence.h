#pragma once

#include <limits>
#include <optional>

#include "assay/optimize/run_summary.h"
#include "engine/optimize/vectors.h"

namespace assay::optimize {

/// Values of an objective that differ by a smaller share may be in either order.
inline constexpr double kValueRounding = 1e-13;

/// The one test for convergence. It sees each point that an optimiser evaluates, keeps the best,
/// and records the curve. It knows nothing of the optimum.
class ConvergenceTest {
 public:
  ConvergenceTest(double tolerance, double budget) : tolerance_(tolerance), budget_(budget) {}

  /// The test is on the duality gap if there is a `lower_bound`, and otherwise on `gradient_norm`.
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

 private:
  void extend_curve(double passes, double objective, double error);
  std::string explain(Diagnosis diagnosis, double passes) const;

  double tolerance_;
  double budget_;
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

}  // namespace assay::optimize
