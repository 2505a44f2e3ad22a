#pragma once

#include "assay/analysis/spectrum.h"
#include "assay/analysis/tall_matrix.h"

namespace assay {

/// Estimates a spectrum by Golub-Kahan-Lanczos bidiagonalisation, which keeps only two vectors.
/// Its ends approach the true ones from inside. Where the smallest is slow to arrive, it comes from
/// an InverseFactor, a DefiniteProcess or LOBPCG, whichever applies. A singular value no more than
/// `zero_ratio` of the largest counts as zero. The condition number is left for the caller to set.
Spectrum lanczos_spectrum(const TallMatrix& matrix, double zero_ratio, const SpectrumEffort& effort,
                          const Monitor& monitor);

}  // namespace assay
