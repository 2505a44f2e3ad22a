#pragma once

#include <cstdint>
#include <optional>

#include "assay/optimize/vectors.h"

namespace assay::optimize {

/// What one evaluation tells about the problem itself, rather than its smoothed form.
struct Evaluation {
  double smooth_value = 0;            ///< Of the function whose gradient was given. No L1 term.
  double exact_value = 0;             ///< With no smoothing, and no L1 term.
  std::optional<double> lower_bound;  ///< On the optimum, from the dual, if that is the test.
  /// The part of the duality gap that the smoothing causes, once that outweighs what further
  /// descent can gain. Until then, 0.
  double smoothing_gap = 0;
};

/// A smooth function and an L1 term, in the caller's own variables.
class Objective {
 public:
  virtual ~Objective() = default;

  virtual Vector start() const = 0;
  /// A step of `scales()[j]` in each variable j should change the gradient about equally.
  virtual const Vector& scales() const = 0;
  virtual double l1_weight() const = 0;
  virtual Evaluation evaluate(const Vector& weights, Vector& gradient) = 0;
  /// Smooths less from now on.
  virtual void sharpen() {}
};

}  // namespace assay::optimize
