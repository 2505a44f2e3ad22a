// Conjugate gradient. On a quadratic it is the linear method, for which the scaling of the columns
// is Jacobi's preconditioner. Elsewhere it is Polak-Ribière+ with a strong Wolfe search, which is
// orthant-wise under an L1 term.

#include "engine/optimize/descent.h"

namespace assay::optimize {
namespace {

// Directions stay conjugate only if each search ends near its line's minimum.
constexpr double kConjugateFlatness = 0.1;

void turn(Vector& direction, const Vector& gradient, double carried) {
  direction.resize(gradient.size());
  for (size_t j = 0; j < gradient.size(); ++j) direction[j] = carried * direction[j] - gradient[j];
}

void solve_quadratic(Descent& descent) {
  Point point = descent.start();
  Vector direction;
  Vector product;
  turn(direction, point.gradient, 0);
  while (descent.active()) {
    const double squared = dot(point.gradient, point.gradient);
    descent.multiply_hessian(direction, product);
    const double step = squared / dot(direction, product);
    if (!std::isfinite(step) || step <= 0) break;
    add_scaled(step, direction, point.position);
    add_scaled(step, product, point.gradient);
    point.value -= step * squared / 2;
    double carried = dot(point.gradient, point.gradient) / squared;
    if (descent.should_confirm(point) && descent.active()) {
      // The recurrence drifts. If the true gradient fails the test, start afresh from it.
      descent.evaluate(point);
      carried = 0;
    }
    turn(direction, point.gradient, carried);
  }
  if (descent.active()) descent.evaluate(point);
}

void descend_along_conjugates(Descent& descent) {
  if (descent.quadratic()) return solve_quadratic(descent);
  Point point = descent.start();
  Point next;
  Vector gradient;
  Vector previous;
  Vector direction;
  descent.pseudo_gradient(point, gradient);
  double carried = 0;
  double last_decrease = 0;
  while (descent.active()) {
    turn(direction, gradient, carried);
    confine_to_orthant(descent, point, gradient, direction);
    const double slope = dot(gradient, direction);
    // Expect the same first-order decrease as the last step gave.
    const double guess = last_decrease < 0 ? last_decrease / slope : descent.first_step(point);
    const double step =
        search_line(descent, point, gradient, direction, guess, kConjugateFlatness, next);
    if (step == 0 && last_decrease == 0) return;
    last_decrease = step * slope;
    carried = 0;
    if (step == 0) continue;
    std::swap(point, next);
    std::swap(gradient, previous);
    descent.pseudo_gradient(point, gradient);
    carried = std::max(
        0.0, (dot(gradient, gradient) - dot(gradient, previous)) / dot(previous, previous));
  }
}

}  // namespace

void run_conjugate_gradient(Descent& descent) {
  descent.run_on_growing_samples(descend_along_conjugates);
}

}  // namespace assay::optimize
