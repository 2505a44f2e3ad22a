#pragma once

#include <memory>

#include "assay/analysis/tall_matrix.h"
#include "assay/core/monitor.h"

namespace assay {

/// The inverse of a sparse Cholesky factor, whose largest singular value is quick to find and
/// tells the smallest of the matrix that it came from.
struct InverseFactor {
  std::unique_ptr<LinearMap> inverse;
  /// The factored matrix was AᵀA or AAᵀ. Otherwise it was A itself, being positive definite.
  bool is_of_gram_matrix = false;
  /// Bounds the norm of what was left out of that product for having all but cancelled.
  double neglected = 0;
};

/// `inverse` is null if the factor would take more than `max_flops` or too much memory, or if the
/// matrix is too near singular to have one. Throws Cancelled if the monitor asks.
InverseFactor inverse_factor(const SparseMatrix& tall, double max_flops, const Monitor& monitor);

}  // namespace assay
