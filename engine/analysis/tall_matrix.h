#pragma once

#include <memory>
#include <span>

#include "assay/tensor/sparse_matrix.h"

namespace assay {

/// A matrix with no fewer rows than columns and the nonzero singular values of another, times
/// scale(). Its lines may be reordered, and those of a sparse matrix that are empty are left out.
class TallMatrix {
 public:
  /// The elements must be finite, and their `largest_magnitude` above zero.
  static std::unique_ptr<TallMatrix> of(const Tensor& tensor, double largest_magnitude);
  static std::unique_ptr<TallMatrix> of(const SparseMatrix& matrix, double largest_magnitude);

  virtual ~TallMatrix() = default;

  virtual int64_t rows() const = 0;
  virtual int64_t columns() const = 0;
  virtual int64_t stored_elements() const = 0;
  /// Keeps the squares of the elements within the range of a double.
  virtual double scale() const = 0;

  /// Sets y = a A x + b y, or the same with Aᵀ, and returns the length of y. It runs in parallel,
  /// with the same result at any thread count.
  virtual double update(bool transposed, double a, std::span<const double> x, double b,
                        std::span<double> y) const = 0;

  /// Contiguous, in float64.
  virtual Tensor dense() const = 0;
};

}  // namespace assay
