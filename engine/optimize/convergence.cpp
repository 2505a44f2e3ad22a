#include "engine/optimize/convergence.h"

#include <algorithm>

namespace assay::optimize {
namespace {

constexpr size_t kMostCurvePoints = 128;
// A fall of this many times the first objective's size means that there is no bottom.
constexpr double kBottomless = 1e30;
// A run that lowers neither its objective nor its error for this many passes has stalled.
constexpr double kPatiencePasses = 500;

// Keeps every early point, where a curve moves fastest, and ever fewer of the later ones.
std::vector<CurvePoint> thinned(const std::vector<CurvePoint>& curve) {
  if (curve.size() <= kMostCurvePoints) return curve;
  std::vector<CurvePoint> kept;
  for (size_t i = 0; i < kMostCurvePoints; ++i) {
    const double along = static_cast<double>(i) / (kMostCurvePoints - 1);
    kept.push_back(curve[i + std::lround(along * along * (curve.size() - kMostCurvePoints))]);
  }
  return kept;
}

}  // namespace

void ConvergenceTest::observe(double passes, const Vector& weights, double objective,
                              double gradient_norm, std::optional<double> lower_bound) {
  if (verdict_) return;
  const bool finite = std::isfinite(objective) && std::isfinite(gradient_norm);
  if (curve_.empty()) {
    first_objective_ = objective;
    first_gradient_norm_ = gradient_norm;
    best_weights_ = weights;
    if (!finite) verdict_ = Diagnosis::Diverged;
  }
  // Any later point that overflows is a trial, from which the optimiser steps back.
  if (!finite) return;

  bool keep = objective < best_objective_;
  if (lower_bound) {
    best_bound_ = std::max(best_bound_.value_or(0), *lower_bound);
    const double gap = std::min(objective, best_objective_) - *best_bound_;
    least_error_ = gap > 0 ? std::min(least_error_, gap / *best_bound_) : 0;
  } else if (keep ||
             objective - best_objective_ <= tolerance_ * (first_objective_ - best_objective_) +
                                                kValueRounding * std::abs(best_objective_)) {
    // A flat spot well above the best point, such as a trial on a plateau, does not count.
    least_error_ =
        gradient_norm > 0 ? std::min(least_error_, gradient_norm / first_gradient_norm_) : 0;
    keep = keep || least_error_ <= tolerance_;
  }
  if (keep) {
    best_objective_ = objective;
    best_weights_ = weights;
  }
  extend_curve(passes, best_objective_, least_error_);
  if (objective < -kBottomless * std::max(std::abs(first_objective_), 1.0)) {
    verdict_ = Diagnosis::Diverged;
  } else if (least_error_ <= tolerance_) {
    verdict_ = Diagnosis::Converged;
  } else if (passes - last_progress_ > kPatiencePasses) {
    verdict_ = Diagnosis::Stalled;
  }
}

bool ConvergenceTest::observe_estimate(double passes, double objective, double gradient_norm) {
  const double error = gradient_norm / first_gradient_norm_;
  if (error <= tolerance_) return true;
  extend_curve(passes, objective, error);
  return false;
}

void ConvergenceTest::extend_curve(double passes, double objective, double error) {
  const CurvePoint last = curve_.empty() ? CurvePoint{0, objective, error} : curve_.back();
  if (objective < last.objective || error < last.error) last_progress_ = passes;
  curve_.push_back({passes, std::min(objective, last.objective), std::min(error, last.error)});
}

std::string ConvergenceTest::explain(Diagnosis diagnosis, double passes) const {
  if (diagnosis == Diagnosis::Diverged) {
    return curve_.empty()
               ? "The objective or its gradient is not finite at the start."
               : fmt::format("The objective fell to {:.3g}, and seems to have no minimum.",
                             best_objective_);
  }
  const std::string progress =
      best_bound_ ? fmt::format("the duality gap is {:.3g} of the optimum", least_error_)
                  : fmt::format("the scaled gradient is {:.3g} of the first", least_error_);
  if (diagnosis == Diagnosis::Converged) {
    return fmt::format("After {:.1f} passes, {}.", passes, progress);
  }
  const std::string cause =
      diagnosis == Diagnosis::Stalled
          ? fmt::format("After {:.1f} passes no step lowers the objective", passes)
          : fmt::format("The budget of {:g} passes is spent", budget_);
  return fmt::format("{}: {}, and {:g} is needed.", cause, progress, tolerance_);
}

RunSummary ConvergenceTest::summarize(double passes, bool exhausted) const {
  RunSummary summary;
  summary.diagnosis = verdict_.value_or(exhausted ? Diagnosis::OutOfBudget : Diagnosis::Stalled);
  summary.finding = explain(summary.diagnosis, passes);
  summary.objective = best_objective_;
  summary.passes = passes;
  summary.cost = summary.converged() ? std::max(passes, 1.0) : 2 * budget_;
  summary.score = 1 - std::log(summary.cost) / std::log(2 * budget_);
  summary.curve = thinned(curve_);
  return summary;
}

}  // namespace assay::optimize
