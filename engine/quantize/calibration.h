#pragma once

#include <set>
#include <span>
#include <vector>

#include "assay/core/monitor.h"
#include "assay/skeleton/samples.h"
#include "assay/skeleton/skeleton.h"
#include "engine/quantize/distribution.h"

namespace assay {

/// A range needs a tensor to have been so many different things, if there are as many samples.
inline constexpr size_t kFewestVariants = 4;

/// A float32 tensor that integer layers round, and what the samples showed of it.
struct RoundedValue {
  ValueId value = kNoValue;
  /// Empty where its layers do not agree on one, and it is taken as one channel.
  std::optional<int> channel_axis{};
  /// Values beyond it all have the same effect, as those below -3 have on HardSwish.
  Interval useful = kAllNumbers;
  Interval possible = kAllNumbers;  ///< As [0, 6] is after a Relu6.

  /// Each channel's least and greatest useful value, and 0, so that padding is exact. Empty if
  /// nothing was seen, as in a branch that no sample takes.
  std::vector<Interval> channels{};
  int64_t elements = 0;  ///< How many were seen.
  bool finite = true;
  std::set<size_t> variants{};   ///< Hashes of the first few different tensors that it was.
  std::vector<float> factors{};  ///< What each channel is divided by. Empty for none.
  Distribution distribution{};   ///< After that division.
  std::optional<Distribution> undivided{};  ///< Set if there are factors.
  RangeMethod method = RangeMethod::MinMax;
  Interval range{};            ///< What that method makes of the distribution.
  Interval undivided_range{};  ///< Set with `undivided`, and extrapolated.

  /// Of all channels, once each is divided by its element of `divisors`, which may be empty.
  Interval span(std::span<const float> divisors = {}) const;
  void use_method(RangeMethod chosen);
};

/// Spreads a scheme's values over a range that holds 0. A runtime may ask for `symmetric` ones even
/// where the scheme does not.
Quantization quantization_over(Interval range, Scheme scheme, bool symmetric = false);

/// Runs a model in fp32 to look at its intermediates.
struct Calibration {
  SkeletonCompiler model;
  std::span<const Sample> samples;
  Target target;

  /// Fills in `channels`, `elements`, `finite` and `variants`.
  void find_ranges(std::span<RoundedValue> values, const Monitor& monitor) const;
  /// Fills in the distributions and `range`, once the factors are settled.
  void fill_histograms(std::span<RoundedValue> values, const Monitor& monitor) const;
};

}  // namespace assay
