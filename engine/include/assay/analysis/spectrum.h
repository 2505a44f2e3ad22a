#pragma once

#include <optional>
#include <vector>

#include "assay/analysis/element_statistics.h"

namespace assay {

/// How much work a spectrum may take. The limits count operations, not time, so that a result
/// does not depend on the machine.
struct SpectrumEffort {
  /// Up to this, all the singular values are computed. The default admits 2048x2048, which takes
  /// some seconds, and the work grows with the cube of the side. Lower it to get an estimate
  /// sooner.
  double max_svd_flops = 2.4e10;

  /// Of the iteration that serves larger matrices. 0 allows what takes some tens of seconds. With
  /// too few, the condition number is only a lower bound.
  int64_t max_passes = 0;
  /// Of a sparse Cholesky factor, one of the shortcuts that are tried when the iteration is slow to
  /// converge. 0 forbids them all.
  double max_factor_flops = 4e9;
  uint64_t seed = 0;  ///< Of the iteration's starting vector.
};

struct SingularValue {
  int64_t index = 0;  ///< The largest has 0.
  double value = 0;
};

/// The singular values of a tensor in its matrix_shape(). One counts as zero when it is no more
/// than max(rows, columns) * 2^-52 of the largest.
struct Spectrum {
  /// Largest first. A decomposition gives them all, except that the zeros which empty rows and
  /// columns cause are given by their first and last. An estimate gives a sample with both ends.
  /// There are none when the tensor is empty or an element is not finite.
  std::vector<SingularValue> values;
  double condition_number = 1;  ///< As in TensorCharacteristics.
  /// Unknown when an element is not finite, or an estimate could not show it to be full.
  std::optional<int64_t> rank;
  bool is_estimate = false;
  bool converged = true;  ///< If not, the condition number is a lower bound.
  int64_t passes = 0;     ///< That an estimate took, or work worth as many.

  /// `elements` are the tensor's own statistics. Throws Cancelled if the monitor asks.
  static Spectrum of(const Tensor& tensor, const ElementStatistics& elements,
                     const SpectrumEffort& effort = {}, const Monitor& monitor = {});
  static Spectrum of(const SparseMatrix& matrix, const ElementStatistics& elements,
                     const SpectrumEffort& effort = {}, const Monitor& monitor = {});
};

}  // namespace assay
