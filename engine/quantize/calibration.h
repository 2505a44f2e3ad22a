#pragma once

#include <array>
#include <limits>
#include <set>
#include <span>
#include <vector>

#include "assay/core/monitor.h"
#include "assay/quantize/histogram.h"
#include "assay/skeleton/samples.h"
#include "assay/skeleton/skeleton.h"
#include "engine/skeleton/padding.h"

namespace assay {

// New inputs will pass the largest value that the samples showed: the next one does with a chance
// of 1 / (n + 1). By how much is told by how the samples' own peaks differ. Those are fitted with a
// power law, which is the heaviest tail that peaks ordinarily have.

inline constexpr Interval kAllNumbers{-std::numeric_limits<float>::infinity(),
                                      std::numeric_limits<float>::infinity()};

/// A tensor's values on one side of 0, as magnitudes.
class PeakTail {
 public:
  /// Adds a sample whose values are in the bins of `seen`. `sign` is 1 or −1.
  void add(const Histogram& seen, int sign);

  /// The squared error to expect, over as many samples as were added, from clipping at `edge` the
  /// inputs whose peak passes all of theirs. No value passes `limit`. The power law is taken as
  /// `doubt` standard errors heavier than it seems.
  double clipping_error(double edge, double limit, double doubt) const;
  /// The peak of the rarest input that is reckoned with.
  double furthest() const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(samples_, peaks_, profile_);
  }

 private:
  static constexpr size_t kProfileBins = 32;

  // One input in n + 1 passes `start`, and x times fewer pass x^exponent times that.
  struct PowerLaw {
    double start = 0;
    double exponent = 0;
    double reach = 0;  // The log of how many times fewer the rarest inputs are.
  };
  PowerLaw fit(double doubt) const;

  int64_t samples_ = 0;
  std::vector<float> peaks_;  // The largest few, largest first.
  // How many values were at each share of their own sample's peak.
  std::array<int64_t, kProfileBins> profile_{};
};

/// What the samples showed of a tensor, and what that says of other inputs.
struct Distribution {
  Histogram histogram{};
  Interval limits = kAllNumbers;  ///< That its values cannot pass, or that it is no use to.
  PeakTail low{};
  PeakTail high{};

  /// `seen` holds one sample, in the histogram's bins. The order of samples does not matter.
  void add(const Histogram& seen);

  Interval range(RangeMethod method) const;
  /// One that no input passes, bar the very rarest.
  Interval furthest() const;
  /// The squared error that clipping inputs unlike any seen may add, over as many as were seen.
  double clipping_error(const Interval& range) const;
  /// The most likely such error, and the histogram's own rounding error, together.
  double error(const Interval& range) const;
};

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

/// Runs a model in fp32 to look at its intermediates. Padded positions are left out: a range may
/// clip them, but Padding finds them only in a model whose real positions do not depend on them.
struct Calibration {
  SkeletonCompiler model;
  std::span<const Sample> samples;
  Target target;

  /// Fills in `channels`, `elements`, `finite` and `variants`.
  void find_ranges(std::span<RoundedValue> values, const Monitor& monitor) const;
  /// Fills in the distributions and `range`, once the factors are settled.
  void fill_histograms(std::span<RoundedValue> values, const Monitor& monitor) const;
};

/// What is left of `tensor` without its padding, or all of it if the tokens are its channels, as
/// they are for a layer that mixes them.
Tensor with_all_channels(const Padding& padding, const Tensor& tensor, ValueId value, size_t sample,
                         std::optional<int> channel_axis);

}  // namespace assay
