#pragma once

#include <functional>

#include "assay/analysis/tall_matrix.h"

namespace assay {

struct RayleighMinimum {
  double value = 0;  ///< ‖Ax‖ for a unit x, so never below the smallest singular value.
  bool settled = false;
};

/// Minimises ‖Ax‖ over unit vectors by LOBPCG, for which `factor` is an F with FᵀF near the inverse
/// of AᵀA. `transposed` puts Aᵀ for A. It has settled when the value is at most `zero`, or when the
/// latter half of its steps gained next to nothing. Before each step, which takes a pass over both
/// matrices, it asks `may_step(value)`.
RayleighMinimum minimize_rayleigh_quotient(const LinearMap& matrix, bool transposed,
                                           const LinearMap& factor, double zero, uint64_t seed,
                                           const std::function<bool(double)>& may_step);

}  // namespace assay
