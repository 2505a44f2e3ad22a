#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "assay/tensor/tensor.h"

namespace assay {

/// One element of a matrix. Indices start at 0.
struct Triplet {
  int64_t row = 0;
  int64_t column = 0;
  double value = 0;
};

/// The rows and columns of a tensor taken as a matrix: its first axis by all the rest. A vector is
/// one column, and a scalar is 1x1.
Shape matrix_shape(const Shape& shape);

/// A matrix of doubles in compressed sparse rows. Within a row the columns ascend, and no zero is
/// stored. Functions throw InputError for a side past kMaxSide or an index outside the matrix.
class SparseMatrix {
 public:
  static constexpr int64_t kMaxSide = INT32_MAX;

  /// No rows and no columns.
  SparseMatrix() = default;

  /// The triplets may come in any order. Those at one position are added up.
  static SparseMatrix from_triplets(int64_t rows, int64_t columns,
                                    std::span<const Triplet> triplets);
  /// Of any element type and layout, in its matrix_shape().
  static SparseMatrix from_dense(const Tensor& tensor);

  int64_t rows() const { return std::ssize(row_starts_) - 1; }
  int64_t columns() const { return columns_; }
  Shape shape() const { return {rows(), columns()}; }
  int64_t nonzeros() const { return std::ssize(values_); }

  /// Row r has the entries from `row_starts()[r]` up to `row_starts()[r + 1]`.
  std::span<const int64_t> row_starts() const { return row_starts_; }
  std::span<const int32_t> column_indices() const { return column_indices_; }
  std::span<const double> values() const { return values_; }

  /// y = A x, on the calling thread. Throws Error if a length does not fit.
  void multiply(std::span<const double> x, std::span<double> y) const;
  /// y = Aᵀ x, likewise.
  void multiply_transposed(std::span<const double> x, std::span<double> y) const;

  SparseMatrix transposed() const;
  /// In float64.
  Tensor to_dense() const;

 private:
  SparseMatrix(int64_t rows, int64_t columns);
  void append(int64_t column, double value);

  int64_t columns_ = 0;
  std::vector<int64_t> row_starts_{0};
  std::vector<int32_t> column_indices_;
  std::vector<double> values_;
};

}  // namespace assay
