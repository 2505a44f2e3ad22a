#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "assay/core/monitor.h"
#include "assay/tensor/sparse_matrix.h"
#include "engine/analysis/tall_matrix.h"

namespace assay {

/// A symmetric matrix's upper triangle, in compressed rows. In each row the columns ascend, and the
/// first is the diagonal's.
struct UpperTriangle {
  std::vector<int> row_starts{0};
  std::vector<int> columns;
  std::vector<double> values;

  int side() const { return static_cast<int>(row_starts.size()) - 1; }

  void append(int column, double value) {
    columns.push_back(column);
    values.push_back(value);
  }
  void end_row() { row_starts.push_back(static_cast<int>(columns.size())); }
};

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

/// An order of the rows that keeps a Cholesky factor sparse, by approximate minimum degree. Empty
/// if the factor would pass either limit. It gives up as soon as that shows, whereas Eigen's
/// ordering works on, uninterruptibly, for a time that grows with the whole factor.
/// Throws Cancelled if the monitor asks.
std::vector<int> elimination_order(const UpperTriangle& matrix, int64_t max_entries,
                                   double max_flops, const Monitor& monitor);

/// A triangular F with no entries beyond those of `matrix`, for which FᵀF is near its inverse
/// (FSAI). The matrix must be positive semidefinite. Throws Cancelled if the monitor asks.
SparseMatrix approximate_inverse_factor(const UpperTriangle& matrix, const Monitor& monitor);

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
