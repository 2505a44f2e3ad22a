// Nesterov's momentum in its proximal form (FISTA). The momentum restarts when it points uphill or
// the objective rises, and the step follows the curvature seen between successive gradients.

#include "engine/optimize/descent.h"

namespace assay::optimize {
namespace {

constexpr double kStepGrowth = 1.1;
// By then the step has shrunk by 10¹⁸.
constexpr int kMostHalvings = 60;
// Momentum that grew towards 1 would pile up the noise of mini-batches.
constexpr double kMiniBatchMomentum = 0.9;

// Turns `position`, just stepped to, into the look-ahead point, and keeps it in `previous`.
void look_ahead(Vector& position, Vector& previous, double momentum) {
  for (size_t j = 0; j < position.size(); ++j) {
    const double stepped = position[j];
    position[j] += momentum * (stepped - previous[j]);
    previous[j] = stepped;
  }
}

bool points_uphill(const Vector& from, const Vector& stepped, const Vector& previous) {
  double alignment = 0;
  for (size_t j = 0; j < from.size(); ++j) {
    alignment += (from[j] - stepped[j]) * (stepped[j] - previous[j]);
  }
  return alignment > 0;
}

void accelerate_with_restarts(Descent& descent) {
  Point point = descent.start();
  Point next;
  Vector previous = point.position;
  Vector moved;
  Vector change;
  double step = descent.first_step(point);
  double streak = 0;
  for (int halvings = 0; halvings < kMostHalvings && descent.active();) {
    next.position = point.position;
    descent.proximal_step(next.position, point.gradient, step);
    if (next.position == point.position) return;
    if (points_uphill(point.position, next.position, previous)) streak = 0;
    look_ahead(next.position, previous, streak / (streak + 3));
    descent.evaluate(next);

    subtract(next.position, point.position, moved);
    subtract(next.gradient, point.gradient, change);
    // For a convex function, this is never below the reciprocal of the largest curvature.
    const double stable_step = dot(moved, change) / dot(change, change);
    if (next.value <= point.value + point.rounding()) {
      step *= kStepGrowth;
      if (stable_step > 0) step = std::min(step, stable_step);
      std::swap(point, next);
      ++streak;
      halvings = 0;
    } else {
      if (streak == 0) step /= 2;
      if (stable_step > 0) step = std::clamp(stable_step, step / 10, step);
      streak = 0;
      ++halvings;
    }
  }
}

}  // namespace

void run_momentum(Descent& descent) {
  if (descent.batches() == 1) return accelerate_with_restarts(descent);
  Vector previous = descent.start().position;
  const auto step = [&](Vector& position, const Vector& gradient, double rate) {
    descent.proximal_step(position, gradient, rate);
    look_ahead(position, previous, kMiniBatchMomentum);
  };
  run_epochs(descent, mini_batch_rate(descent) * (1 - kMiniBatchMomentum),
             {step, [&](const Vector& position) { previous = position; }});
}

}  // namespace assay::optimize
