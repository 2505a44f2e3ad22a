#pragma once

// New inputs will pass the largest value that the samples showed: the next one does with a chance
// of 1 / (n + 1). By how much is told by how the samples' own peaks differ. Those are fitted with a
// power law, which is the heaviest tail that peaks ordinarily have.

#include <array>
#include <limits>
#include <vector>

#include "assay/quantize/histogram.h"

namespace assay {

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

}  // namespace assay
