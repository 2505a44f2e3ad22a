#pragma once

#include <optional>

#include "assay/analysis/upper_triangle.h"
#include "assay/core/monitor.h"
#include "assay/tensor/sparse_matrix.h"

namespace assay {

struct GramMatrix {
  UpperTriangle triangle;
  /// Bounds the norm of what was left out for having all but cancelled.
  double neglected = 0;
};

/// AᵀA, for a matrix with no empty column. There is none if it would pass either limit. The result
/// is the same at any thread count. Throws Cancelled if the monitor asks.
std::optional<GramMatrix> gram_matrix(const SparseMatrix& matrix, const SparseMatrix& transpose,
                                      int64_t max_entries, double max_flops,
                                      const Monitor& monitor);

}  // namespace assay
