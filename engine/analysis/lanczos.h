#pragma once

#include <functional>

#include "assay/analysis/spectrum.h"
#include "engine/analysis/tall_matrix.h"

namespace assay {

/// Estimates a spectrum by Golub-Kahan-Lanczos bidiagonalisation, which keeps only two vectors.
/// Its ends approach the true ones from inside. Where the smallest is slow to arrive, it comes from
/// an InverseFactor, a DefiniteProcess or LOBPCG, whichever applies. A singular value no more than
/// `zero_ratio` of the largest counts as zero. The condition number is left for the caller to set.
Spectrum lanczos_spectrum(const TallMatrix& matrix, double zero_ratio, const SpectrumEffort& effort,
                          const Monitor& monitor);

/// Elements drawn evenly from -1 to 1, the same with every standard library.
std::vector<double> random_direction(int64_t length, uint64_t seed);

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
