#include "engine/optimize/descent.h"

namespace assay::optimize {
namespace {

constexpr double kSufficientDecrease = 1e-4;
constexpr int kMostTrials = 40;
constexpr double kMostExtrapolation = 20;

struct Trial {
  double step = 0;
  double value = 0;
  double slope = 0;
};

// Where the cubic through both trials is lowest. Not finite if it has no minimum.
double interpolate(const Trial& a, const Trial& b, double rounding) {
  const double width = b.step - a.step;
  // Values that are lost in rounding leave only the slopes to go by.
  if (std::abs(b.value - a.value) <= rounding) {
    return a.step + width * a.slope / (a.slope - b.slope);
  }
  const double bend = a.slope + b.slope - 3 * (b.value - a.value) / width;
  const double root = std::copysign(std::sqrt(bend * bend - a.slope * b.slope), width);
  return b.step - width * (b.slope + root - bend) / (b.slope - a.slope + 2 * root);
}

double step_between(const Trial& low, const Trial& high, double rounding, int trials) {
  const double width = high.step - low.step;
  if (!std::isfinite(high.value)) return low.step + width / 10;
  const double share = (interpolate(low, high, rounding) - low.step) / width;
  // The cubic is trusted at first; after that, each trial must narrow the bracket.
  const double margin = trials < 2 ? 0.01 : 0.1;
  return low.step + width * (std::isfinite(share) ? std::clamp(share, margin, 1 - margin) : 0.5);
}

double step_beyond(const Trial& earlier, const Trial& low, double rounding) {
  const double guess = interpolate(earlier, low, rounding);
  const double furthest = kMostExtrapolation * low.step;
  return guess > low.step ? std::clamp(guess, 1.1 * low.step, furthest) : furthest;
}

// Returns whether a variable was stopped at zero.
bool move_along(const Descent& descent, const Point& from, const Vector& direction, double step,
                Point& to) {
  to.position = from.position;
  add_scaled(step, direction, to.position);
  bool stopped = false;
  for (size_t j = 0; descent.has_l1() && j < direction.size(); ++j) {
    if (to.position[j] * from.position[j] >= 0) continue;
    to.position[j] = 0;
    stopped = true;
  }
  return stopped;
}

double slope_along(const Descent& descent, const Point& point, const Vector& direction) {
  if (!descent.has_l1()) return dot(point.gradient, direction);
  double slope = 0;
  for (size_t j = 0; j < direction.size(); ++j) {
    const double at = point.position[j];
    if (at == 0) continue;
    slope += direction[j] * (point.gradient[j] + std::copysign(descent.l1_weight(j), at));
  }
  return slope;
}

}  // namespace

void confine_to_orthant(const Descent& descent, const Point& from, const Vector& pseudo_gradient,
                        Vector& direction) {
  for (size_t j = 0; descent.has_l1() && j < direction.size(); ++j) {
    if (from.position[j] == 0 && direction[j] * pseudo_gradient[j] >= 0) direction[j] = 0;
  }
}

double search_line(Descent& descent, const Point& from, const Vector& pseudo_gradient,
                   const Vector& direction, double step, double flatness, Point& to) {
  const double first_slope = dot(pseudo_gradient, direction);
  if (!(first_slope < 0)) return 0;
  const double rounding = from.rounding();
  Trial low{0, from.value, first_slope};
  std::optional<Trial> high;
  Point lowest;
  Vector moved;
  for (int trials = 0; trials < kMostTrials && descent.active(); ++trials) {
    const bool stopped = move_along(descent, from, direction, step, to);
    subtract(to.position, from.position, moved);
    if (to.position == from.position) break;
    descent.evaluate(to);
    const Trial trial{step, to.value, slope_along(descent, to, direction)};
    const double promised = kSufficientDecrease * std::min(dot(pseudo_gradient, moved), 0.0);
    const Trial earlier = low;
    if (trial.value > std::min(from.value + promised, low.value) + rounding) {
      high = trial;
    } else if (stopped || std::abs(trial.slope) <= -flatness * first_slope) {
      return step;
    } else {
      if (trial.slope * (high ? high->step - low.step : 1) >= 0) high = low;
      low = trial;
      std::swap(lowest, to);
    }
    step = high ? step_between(low, *high, rounding, trials) : step_beyond(earlier, low, rounding);
  }
  if (low.value >= from.value) return 0;
  to = std::move(lowest);
  return low.step;
}

}  // namespace assay::optimize
