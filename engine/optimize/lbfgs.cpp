// L-BFGS with a strong Wolfe search. Under an L1 term it is orthant-wise (OWL-QN), and models the
// curvature of only those variables that are free to move.

#include <deque>

#include "engine/optimize/descent.h"

namespace assay::optimize {
namespace {

// Three times the usual ten: a pair costs no pass, and saves many on ill-conditioned problems.
constexpr size_t kRememberedPairs = 30;
constexpr double kQuasiNewtonFlatness = 0.9;
// A pair whose vectors are closer to a right angle says nothing reliable about curvature.
constexpr double kLeastCosine = 1e-10;

struct CurvaturePair {
  Vector moved;
  Vector change;  ///< Of the gradient.
  double product = 0;
};

using CurvaturePairs = std::deque<CurvaturePair>;

void remember(CurvaturePair pair, CurvaturePairs& pairs) {
  pair.product = dot(pair.moved, pair.change);
  if (!(pair.product > kLeastCosine * norm(pair.moved) * norm(pair.change))) return;
  pairs.push_back(std::move(pair));
  if (pairs.size() > kRememberedPairs) pairs.pop_front();
}

CurvaturePairs of_free_variables(const CurvaturePairs& pairs, const Point& point,
                                 const Vector& pseudo_gradient) {
  CurvaturePairs restricted;
  for (CurvaturePair pair : pairs) {
    for (size_t j = 0; j < pseudo_gradient.size(); ++j) {
      if (point.position[j] == 0 && pseudo_gradient[j] == 0) pair.moved[j] = pair.change[j] = 0;
    }
    remember(std::move(pair), restricted);
  }
  return restricted;
}

// The two-loop recursion. With no pairs, the inverse Hessian is taken to be `first_step`.
void apply_inverse_hessian(const CurvaturePairs& pairs, double first_step, Vector& vector) {
  std::array<double, kRememberedPairs> shares{};
  for (size_t i = pairs.size(); i-- > 0;) {
    shares[i] = dot(pairs[i].moved, vector) / pairs[i].product;
    add_scaled(-shares[i], pairs[i].change, vector);
  }
  scale(pairs.empty() ? first_step
                      : pairs.back().product / dot(pairs.back().change, pairs.back().change),
        vector);
  for (size_t i = 0; i < pairs.size(); ++i) {
    add_scaled(shares[i] - dot(pairs[i].change, vector) / pairs[i].product, pairs[i].moved, vector);
  }
}

void descend_with_curvature_pairs(Descent& descent) {
  Point point = descent.start();
  Point next;
  Vector gradient;
  Vector direction;
  CurvaturePairs pairs;
  while (descent.active()) {
    descent.pseudo_gradient(point, gradient);
    direction = gradient;
    scale(-1, direction);
    if (descent.has_l1()) {
      apply_inverse_hessian(of_free_variables(pairs, point, gradient), descent.first_step(point),
                            direction);
      confine_to_orthant(descent, point, gradient, direction);
    } else {
      apply_inverse_hessian(pairs, descent.first_step(point), direction);
    }
    if (search_line(descent, point, gradient, direction, 1, kQuasiNewtonFlatness, next) == 0) {
      if (pairs.empty()) return;
      pairs.clear();
      continue;
    }
    CurvaturePair pair;
    subtract(next.position, point.position, pair.moved);
    subtract(next.gradient, point.gradient, pair.change);
    remember(std::move(pair), pairs);
    std::swap(point, next);
  }
}

}  // namespace

void run_lbfgs(Descent& descent) { descent.run_on_growing_samples(descend_with_curvature_pairs); }

}  // namespace assay::optimize
