// Proximal gradient descent. Each line search backtracks from a Barzilai-Borwein step, and judges
// the decrease against the last few values, since such steps gain by not being monotone.

#include <deque>

#include "engine/optimize/descent.h"

namespace assay::optimize {
namespace {

constexpr size_t kRememberedValues = 10;
constexpr double kArmijoShare = 1e-4;
// By then the step has shrunk by 10¹⁸.
constexpr int kMostBacktracks = 30;
constexpr double kBacktrack = 0.25;
// Along a flat direction the curvature is only rounding, and backtracking must undo what it asks.
constexpr double kMostStepGrowth = 1e10;

void descend_with_line_search(Descent& descent) {
  Point point = descent.start();
  Point next;
  Vector moved;
  Vector change;
  std::deque<double> recent{point.value};
  double step = descent.first_step(point);
  bool long_step = false;
  for (int backtracks = 0; backtracks < kMostBacktracks && descent.active();) {
    next.position = point.position;
    descent.proximal_step(next.position, point.gradient, step);
    if (next.position == point.position) return;
    descent.evaluate(next);
    subtract(next.position, point.position, moved);
    const double promised = kArmijoShare * dot(moved, moved) / step;
    if (next.value > std::ranges::max(recent) - promised + point.rounding()) {
      step *= kBacktrack;
      ++backtracks;
      continue;
    }
    subtract(next.gradient, point.gradient, change);
    for (size_t j = 0; descent.has_l1() && j < change.size(); ++j) {
      if (moved[j] == 0) change[j] = 0;
    }
    // The two Barzilai-Borwein steps in turn: the short one damps what the long one excites.
    const double curvature = dot(moved, change);
    long_step = !long_step;
    if (curvature > 0) {
      step = std::min(kMostStepGrowth * step,
                      long_step ? dot(moved, moved) / curvature : curvature / dot(change, change));
    } else {
      step /= kBacktrack;
    }
    std::swap(point, next);
    backtracks = 0;
    recent.push_back(point.value);
    if (recent.size() > kRememberedValues) recent.pop_front();
  }
}

}  // namespace

void run_gradient_descent(Descent& descent) {
  if (descent.batches() == 1) return descend_with_line_search(descent);
  run_epochs(descent, mini_batch_rate(descent),
             {.step = [&](Vector& position, const Vector& gradient, double rate) {
               descent.proximal_step(position, gradient, rate);
             }});
}

}  // namespace assay::optimize
