#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "assay/core/monitor.h"
#include "assay/tensor/sparse_matrix.h"

namespace assay {

/// Figures of a tensor's elements, from one parallel pass. They are the same at any thread count.
/// The zeros that a sparse matrix leaves out are elements too.
struct ElementStatistics {
  static constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();

  int64_t zeros = 0;
  int64_t nans = 0;
  int64_t infinities = 0;
  // Of the finite elements, and NaN when there are none.
  double minimum = kUndefined;
  double maximum = kUndefined;
  double mean = kUndefined;
  double standard_deviation = kUndefined;  ///< Of the population.
  double smallest_magnitude = kUndefined;  ///< Other than zero.

  static ElementStatistics of(const Tensor& tensor, const Monitor& monitor = {});
  static ElementStatistics of(const SparseMatrix& matrix, const Monitor& monitor = {});

  bool all_finite() const { return nans + infinities == 0; }
  double largest_magnitude() const;
  /// 20 log10 of the largest magnitude over the smallest. NaN when no element has one.
  double dynamic_range_db() const;
};

/// The figures that need the elements' range first, and so a second pass.
struct ElementDistribution {
  static constexpr int kBins = 64;

  /// Counts of the finite elements, in kBins equal bins from the minimum to the maximum. There is
  /// one bin when those are equal, and none when no element is finite.
  std::vector<int64_t> histogram;
  /// The finite elements' power over that of the error when they are rounded to -127..127 with one
  /// scale. Infinite when nothing is lost, and NaN when there is no signal.
  double int8_snr_db = ElementStatistics::kUndefined;

  static ElementDistribution of(const Tensor& tensor, const ElementStatistics& statistics,
                                const Monitor& monitor = {});
  static ElementDistribution of(const SparseMatrix& matrix, const ElementStatistics& statistics,
                                const Monitor& monitor = {});
};

}  // namespace assay
