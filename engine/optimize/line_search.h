#pragma once

#include "assay/optimize/descent.h"

namespace assay::optimize {

/// Zeroes the parts of `direction` that would move a zero variable uphill under an L1 term.
void confine_to_orthant(const Descent& descent, const Point& from, const Vector& pseudo_gradient,
                        Vector& direction);

/// Finds a step along a downhill `direction` that meets the strong Wolfe conditions: enough
/// decrease, and a slope no steeper than `flatness` times the first. Under an L1 term, variables
/// stop at zero rather than change sign, and a step that stops one needs only the decrease.
/// Tries `step` first. Returns the step taken, with the point in `to`, or 0 if none lowers the
/// value.
double search_line(Descent& descent, const Point& from, const Vector& pseudo_gradient,
                   const Vector& direction, double step, double flatness, Point& to);

}  // namespace assay::optimize
