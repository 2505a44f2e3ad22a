#pragma once

#include <cstdint>

#include "assay/core/monitor.h"
#include "assay/tensor/sparse_matrix.h"

namespace assay {

/// What the selectors know of a tensor, taken as a matrix: its first axis by all the rest.
/// analyze_tensor() also gives the spectrum and the elements' statistics.
struct TensorCharacteristics {
  /// The number of elements, zeros included.
  int64_t size = 0;
  /// The largest singular value over the smallest. Infinite when singular, as a tensor of zeros
  /// is; NaN when an element is not finite; 1 when there are no elements.
  double condition_number = 1;
  /// The share of elements that are zero.
  double sparsity = 0;
  /// The share of the element type's significand that is left after conditioning:
  /// max(0, 1 - log2(condition_number) / bits). 0 when the condition number is not finite.
  double numerical_precision = 1;
  /// The share of each fetched cache line that a row-major walk uses. 1 when contiguous or sparse.
  double memory_layout_score = 1;
  /// Floating-point operations in one pass: a product with the matrix and one with its transpose.
  double computational_complexity = 0;

  /// The condition number comes from an iteration, not from all the singular values.
  bool condition_is_estimate = false;
  /// False for an estimate not shown to be within 10%, which is then only a lower bound.
  bool condition_converged = true;

  /// By a singular value decomposition where that takes seconds at most, and else by an iteration
  /// that keeps sparse input sparse. Throws Cancelled if the monitor asks.
  static TensorCharacteristics analyze(const Tensor& tensor, const Monitor& monitor = {});
  static TensorCharacteristics analyze(const SparseMatrix& matrix, const Monitor& monitor = {});

  static constexpr int kDefaultPasses = 10;

  /// For the cost of `passes` Lanczos steps. They tell condition numbers apart up to about their
  /// own number; a larger one comes as a lower bound, with `condition_converged` false.
  static TensorCharacteristics estimate(const Tensor& tensor, int passes = kDefaultPasses);
  static TensorCharacteristics estimate(const SparseMatrix& matrix, int passes = kDefaultPasses);

  bool operator==(const TensorCharacteristics&) const = default;
};

}  // namespace assay
