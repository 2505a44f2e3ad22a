#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "assay/core/enum_names.h"

namespace assay {

/// Part of the number line.
struct Interval {
  float low = 0;
  float high = 0;

  bool operator==(const Interval&) const = default;
};

enum class RangeMethod {
  MinMax,
  Percentile,   ///< Leaves out one value in 10,000 at each end.
  Mse,          ///< The least squared error of rounding and clipping together.
  Extrapolated  ///< The same for new inputs, which pass the samples' range. See Distribution.
};

inline constexpr EnumNames<RangeMethod, 4> kRangeMethodNames{
    "range method",
    {{{RangeMethod::MinMax, "minmax"},
      {RangeMethod::Percentile, "percentile"},
      {RangeMethod::Mse, "mse"},
      {RangeMethod::Extrapolated, "extrapolated"}}}};

/// Counts of values in equal bins. It takes the same room however many values it has seen.
struct Histogram {
  Interval span{};
  std::vector<int64_t> counts{};  ///< Values outside the span count in the bin at that end.
  int64_t zeros = 0;              ///< Counted apart, since every zero point holds 0 exactly.

  /// Counts each value times `factor`.
  void add(std::span<const float> values, float factor = 1);
  /// `other` has the same bins.
  void add(const Histogram& other);

  /// The range that 256 quantised values should cover. A histogram alone cannot extrapolate.
  Interval range(RangeMethod method) const;
  /// The sum of squared errors if 256 quantised values cover `range`, taking each bin as evenly
  /// filled.
  double rounding_error(const Interval& range) const;
  /// The share of the values that lie in bins outside `range`.
  double clip_rate(const Interval& range) const;
  /// With fewer bins, of which each is a whole number of these.
  Histogram coarsened(size_t bins) const;
};

}  // namespace assay
