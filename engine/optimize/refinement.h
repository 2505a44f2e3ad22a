#pragma once

#include "assay/core/monitor.h"
#include "assay/optimize/problem.h"
#include "assay/optimize/run_summary.h"

namespace assay::optimize {

/// Takes `weights` at which the gradient of a least-squares or logistic problem is small to the
/// minimum itself. On ill-conditioned data that can be far away: a gradient of 10⁻⁶ says nothing
/// about the directions whose singular values are under 10⁻³ of the largest. The objective never
/// rises. Throws Cancelled.
Refinement refine_weights(const Problem& problem, std::vector<double>& weights,
                          const Monitor& monitor);

}  // namespace assay::optimize
