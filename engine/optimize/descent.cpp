#include "engine/optimize/descent.h"

#include <numeric>
#include <utility>

namespace assay::optimize {
namespace {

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

}  // namespace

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

}  // namespace assay::optimize
