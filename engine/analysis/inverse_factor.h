#pragma once

#include <memory>

#include "assay/core/monitor.h"
#include "engine/analysis/tall_matrix.h"

namespace assay {

/// An F for which FᵀF is the inverse of AᵀA, or near it. Its largest singular value is quick to
/// find, and tells the smallest of A.
struct InverseFactor {
  std::unique_ptr<LinearMap> inverse{};
  int64_t entries = 0;
  enum class Of { Matrix, Columns, Rows };
  /// What was inverted: A itself, being positive definite; AᵀA; or AAᵀ.
  Of of = Of::Columns;
  /// Bounds the norm of what was changed in that before it was inverted. Infinite for an
  /// approximate inverse, which serves only as a preconditioner.
  double neglected = 0;
};

/// By a sparse Cholesky factor, if that takes at most `max_flops` and modest memory, and else an
/// approximate inverse. `inverse` is null if even AᵀA costs more. Throws Cancelled if the monitor
/// asks.
InverseFactor inverse_factor(const SparseMatrix& tall, double max_flops, const Monitor& monitor);

}  // namespace assay
