#pragma once

#include "assay/analysis/upper_triangle.h"
#include "assay/core/monitor.h"
#include "assay/tensor/sparse_matrix.h"

namespace assay {

/// A triangular F with no entries beyond those of `matrix`, for which FᵀF is near its inverse
/// (FSAI). The matrix must be positive semidefinite. Throws Cancelled if the monitor asks.
SparseMatrix approximate_inverse_factor(const UpperTriangle& matrix, const Monitor& monitor);

}  // namespace assay
