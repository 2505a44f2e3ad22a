#include "engine/optimize/descent.h"

#include <algorithm>
#include <numeric>
#include <utility>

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

// Finding the columns' norms reads the data once, as one product does.
constexpr double kScalingPasses = 0.5;
// Smoothing may use up this share of the tolerance; descent has to close the rest of the gap.
constexpr double kSmoothingShare = 0.7;
constexpr int64_t kSampleGrowth = 4;
// More would only fit the sample's noise.
constexpr int kEvaluationsPerSample = 5;
constexpr double kReportsPerBudget = 100;

// Unlike std::shuffle, the same with every standard library.
void shuffle_rows(std::vector<int64_t>& rows, std::mt19937_64& random) {
  for (size_t left = rows.size(); left > 1; --left)
    std::swap(rows[left - 1], rows[random() % left]);
}

// Momentum of 0.9 takes about this many steps to show whether a rate is too high.
constexpr int64_t kFullBatchEpoch = 10;
constexpr double kRateGrowth = 1.2;
// By then the rate has fallen by 10¹².
constexpr int kMostFailedEpochs = 40;

}  // namespace

ConvergenceTest::ConvergenceTest(ObjectiveKind kind, const MinimizeOptions& options)
    : kind_(kind),
      tolerance_(options.tolerance.value_or(default_tolerance(kind))),
      budget_(options.budget),
      optimum_(options.optimum) {}

double ConvergenceTest::distance_from(double optimum, double objective) const {
  const double gap = objective - optimum - kValueRounding * std::abs(optimum);
  if (gap <= 0) return 0;
  // A system of equations has the optimum 0, so least squares takes the test of Moré and Wild.
  if (kind_ == ObjectiveKind::LeastSquares) return gap / (first_objective_ - optimum);
  // Classes that a plane separates come close to 0 too, if there is no ridge.
  const double least = kind_ == ObjectiveKind::Logistic ? tolerance_ * first_objective_ : 0;
  return gap / std::max(std::abs(optimum), least);
}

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
  if (optimum_) {
    if (keep) least_error_ = std::min(least_error_, distance_from(*optimum_, objective));
  } else if (lower_bound) {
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
  const double error =
      optimum_ ? distance_from(*optimum_, objective) : gradient_norm / first_gradient_norm_;
  if (error <= tolerance_) return true;
  extend_curve(passes, objective, error);
  return false;
}

void ConvergenceTest::extend_curve(double passes, double objective, double error) {
  const CurvePoint last = curve_.empty() ? CurvePoint{0, objective, error} : curve_.back();
  if (objective < last.objective || error < last.error) last_progress_ = passes;
  curve_.push_back({passes, std::min(objective, last.objective), std::min(error, last.error)});
}

std::string ConvergenceTest::describe_error() const {
  if (optimum_)
    return fmt::format("the relative distance from the optimum is {:.3g}", least_error_);
  return best_bound_ ? fmt::format("the duality gap is {:.3g} of the optimum", least_error_)
                     : fmt::format("the scaled gradient is {:.3g} of the first", least_error_);
}

std::string ConvergenceTest::explain(Diagnosis diagnosis, double passes) const {
  if (diagnosis == Diagnosis::Diverged) {
    return curve_.empty()
               ? "The objective or its gradient is not finite at the start."
               : fmt::format("The objective fell to {:.3g}, and seems to have no minimum.",
                             best_objective_);
  }
  const std::string progress = describe_error();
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
  set_cost(summary.converged() ? passes : HUGE_VAL, summary);
  summary.curve = thinned(curve_);
  return summary;
}

void ConvergenceTest::score_in_hindsight(double optimum, RunSummary& summary) const {
  const auto arrival = std::ranges::find_if(curve_, [&](const CurvePoint& point) {
    return distance_from(optimum, point.objective) <= tolerance_;
  });
  set_cost(arrival != curve_.end()
               ? arrival->passes
               : summary.passes + summary.refinement.value_or(Refinement()).passes,
           summary);
}

void ConvergenceTest::set_cost(double cost, RunSummary& summary) const {
  summary.cost = std::clamp(cost, 1.0, 2 * budget_);
  summary.score = 1 - std::log(summary.cost) / std::log(2 * budget_);
}

Descent::Descent(Objective& objective, DataObjective* data, ConvergenceTest& convergence,
                 double budget, uint64_t seed, const Monitor& monitor)
    : objective_(objective),
      data_(data),
      convergence_(convergence),
      monitor_(monitor),
      scales_(objective.scales()),
      budget_(budget),
      passes_(data ? kScalingPasses : 0),
      random_(seed) {
  if (batches() == 1) return;
  shuffled_rows_.resize(data->problem().data.rows());
  std::iota(shuffled_rows_.begin(), shuffled_rows_.end(), 0);
  shuffle_rows(shuffled_rows_, random_);
}

RunSummary Descent::run(Optimizer optimizer) {
  start_.position = objective_.start();
  for (size_t j = 0; j < scales_.size(); ++j) start_.position[j] /= scales_[j];
  while (true) {
    evaluate(start_);
    if (active()) optimizer(*this);
    if (!stage_end_ || convergence_.decided() || exhausted()) break;
    start_ = *std::exchange(stage_end_, std::nullopt);
    objective_.sharpen();
  }
  return convergence_.summarize(passes_, exhausted());
}

bool Descent::active() const {
  monitor_.check();
  return !convergence_.decided() && !exhausted() && !stage_end_;
}

void Descent::spend(double passes) {
  passes_ += passes;
  if (passes_ < next_report_) return;
  next_report_ = passes_ + budget_ / kReportsPerBudget;
  monitor_.report("Optimising", std::min(passes_ / budget_, 1.0));
}

void Descent::unscale(const Vector& position, Vector& weights) const {
  weights = position;
  rescale(weights);
}

void Descent::rescale(Vector& gradient) const {
  for (size_t j = 0; j < gradient.size(); ++j) gradient[j] *= scales_[j];
}

void Descent::complete(Point& point, double smooth_value) const {
  rescale(point.gradient);
  point.value = smooth_value + l1_term();
  if (!std::isfinite(point.value + norm(point.gradient))) point.value = HUGE_VAL;
}

double Descent::l1_term() const {
  if (!has_l1()) return 0;
  double sum = 0;
  for (const double weight : weights_) sum += std::abs(weight);
  return objective_.l1_weight() * sum;
}

void Descent::evaluate(Point& point) {
  unscale(point.position, weights_);
  if (!sample_.empty()) return evaluate_on_sample(point);
  const Evaluation evaluation = objective_.evaluate(weights_, point.gradient);
  spend(1);
  complete(point, evaluation.smooth_value);
  if (batches() > 1) point.slopes = data_->slopes();
  pseudo_gradient(point, scratch_);
  convergence_.observe(passes_, weights_, evaluation.exact_value + l1_term(), norm(scratch_),
                       evaluation.lower_bound);
  const double allowed_gap = convergence_.tolerance() * std::abs(evaluation.exact_value);
  if (evaluation.smoothing_gap > kSmoothingShare * allowed_gap) stage_end_ = point;
}

void Descent::evaluate_on_sample(Point& point) {
  complete(point, data_->evaluate_rows(sample_, weights_, point.gradient));
  spend(static_cast<double>(sample_.size()) / shuffled_rows_.size());
  if (sample_evaluations_ == 0 || point.value < sample_best_.value) sample_best_ = point;
  if (++sample_evaluations_ == kEvaluationsPerSample) stage_end_ = sample_best_;
}

double Descent::first_step(const Point& point) const {
  const double steepness = norm(point.gradient);
  if (!data_) return 1 / std::max(steepness, 1.0);
  // The curvature along each scaled variable is about 1. And no objective is negative, so a
  // parabola with this value and slope turns within the second distance.
  return std::min(1.0, 2 * point.value / (steepness * steepness));
}

void Descent::pseudo_gradient(const Point& point, Vector& result) const {
  result = point.gradient;
  if (!has_l1()) return;
  for (size_t j = 0; j < result.size(); ++j) {
    result[j] = point.position[j] == 0 ? shrink(j, result[j], 1)
                                       : result[j] + std::copysign(l1_weight(j), point.position[j]);
  }
}

bool Descent::quadratic() const {
  return data_ && data_->problem().objective == ObjectiveKind::LeastSquares && sample_.empty();
}

void Descent::multiply_hessian(const Vector& direction, Vector& product) {
  unscale(direction, scratch_);
  data_->multiply_hessian(scratch_, product);
  rescale(product);
  spend(1);
}

bool Descent::should_confirm(const Point& point) {
  // Rounding can take a recurrence below zero, where no sum of squares goes.
  return convergence_.observe_estimate(passes_, std::max(point.value, 0.0), norm(point.gradient)) ||
         passes_ + 2 > budget_;
}

int64_t Descent::batches() const {
  if (!data_ || !data_->problem().mini_batch()) return 1;
  return (data_->problem().data.rows() + batch_rows() - 1) / batch_rows();
}

void Descent::estimate_gradient(const Point& anchor, const Vector& position, Vector& gradient) {
  if (next_row_ + batch_rows() > shuffled_rows_.size()) {
    shuffle_rows(shuffled_rows_, random_);
    next_row_ = 0;
  }
  const auto rows = std::span<const int64_t>(shuffled_rows_).subspan(next_row_, batch_rows());
  next_row_ += rows.size();
  unscale(position, weights_);
  unscale(anchor.position, scratch_);
  data_->estimate_change(rows, weights_, scratch_, anchor.slopes, gradient);
  rescale(gradient);
  add_scaled(1, anchor.gradient, gradient);
  spend(static_cast<double>(rows.size()) / shuffled_rows_.size());
}

void Descent::run_on_growing_samples(Optimizer optimizer) {
  if (batches() > 1 && !std::exchange(warmed_up_, true)) warm_up(optimizer);
  if (active()) optimizer(*this);
}

void Descent::warm_up(Optimizer optimizer) {
  const Point origin = start_;
  for (int64_t rows = batch_rows(); rows < std::ssize(shuffled_rows_) && active();
       rows *= kSampleGrowth) {
    sample_ = std::span(shuffled_rows_).first(rows);
    sample_evaluations_ = 0;
    evaluate(start_);
    optimizer(*this);
    start_ = sample_best_;
    stage_end_.reset();
  }
  sample_ = {};
  if (active()) evaluate(start_);
  if (start_.value > origin.value) start_ = origin;
}

void run_epochs(Descent& descent, double rate, const StepRule& rule) {
  const bool sampled = descent.batches() > 1;
  const int64_t steps = sampled ? descent.batches() : kFullBatchEpoch;
  Point anchor = descent.start();
  Point point;
  for (int failures = 0; failures < kMostFailedEpochs;) {
    point = anchor;
    for (int64_t taken = 1; taken <= steps; ++taken) {
      if (!descent.active()) return;
      rule.step(point.position, point.gradient, rate);
      if (sampled && taken < steps) {
        descent.estimate_gradient(anchor, point.position, point.gradient);
      } else {
        descent.evaluate(point);
        if (std::isinf(point.value)) break;
      }
    }
    if (point.value <= anchor.value + anchor.rounding()) {
      std::swap(anchor, point);
      rate *= kRateGrowth;
      failures = 0;
    } else {
      rule.restart(anchor.position);
      rate /= 2;
      ++failures;
    }
  }
}

double mini_batch_rate(const Descent& descent) {
  // A scaled row's squared norm averages the number of variables, and a batch divides its effect.
  const double noise = static_cast<double>(descent.start().position.size()) / descent.batch_rows();
  return 0.5 / (1 / descent.first_step(descent.start()) + noise);
}

}  // namespace assay::optimize
