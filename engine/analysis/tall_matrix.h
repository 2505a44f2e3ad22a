#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>

#include "assay/tensor/sparse_matrix.h"

namespace assay {

/// What a Lanczos iteration needs of a matrix.
class LinearMap {
 public:
  virtual ~LinearMap() = default;

  virtual int64_t rows() const = 0;
  virtual int64_t columns() const = 0;

  /// Sets y = a A x + b y, or the same with Aᵀ, and returns the length of y. The result is the same
  /// at any thread count.
  virtual double update(bool transposed, double a, std::span<const double> x, double b,
                        std::span<double> y) const = 0;
};

/// A matrix with no fewer rows than columns and the nonzero singular values of another, times
/// scale(). The empty rows and columns of a sparse matrix are left out.
class TallMatrix : public LinearMap {
 public:
  /// The elements must be finite, and their `largest_magnitude` above zero.
  static std::unique_ptr<TallMatrix> of(const Tensor& tensor, double largest_magnitude);
  static std::unique_ptr<TallMatrix> of(const SparseMatrix& matrix, double largest_magnitude);

  virtual int64_t stored_elements() const = 0;
  /// Keeps the squares of the elements within the range of a double.
  virtual double scale() const = 0;

  /// Null for a dense matrix.
  virtual const SparseMatrix* sparse() const { return nullptr; }
  /// Contiguous, in float64.
  virtual Tensor dense() const = 0;
};

/// A power of two that brings `magnitude` near 1, so that squares neither overflow nor vanish.
inline double unit_scale(double magnitude) {
  constexpr int kLargestExponent = 1000;  // The scale and its inverse must be normal doubles.
  return std::ldexp(1.0, -std::clamp(std::ilogb(magnitude), -kLargestExponent, kLargestExponent));
}

}  // namespace assay
