#include "engine/quantize/distribution.h"

#include <algorithm>
#include <cmath>

namespace assay {
namespace {

// The tail is fitted to the largest 1.5·√n of n peaks, and at most so many.
constexpr double kTailPeaksFactor = 1.5;
constexpr int64_t kMostTailPeaks = 32;
// A power law may have no variance, so it is followed only as far as inputs this rare.
constexpr double kRarestInput = 1e-4;
constexpr int kTailSteps = 24;
// A range is chosen for the likeliest tail, and its risk stated for one so many standard errors
// heavier.
constexpr double kRiskDoubt = 1;
// Each end of a range is tried at up to so many places, each a little further out.
constexpr int kWideningTrials = 96;
constexpr float kWidening = 1.05F;

double both_ends(const Distribution& seen, const Interval& range, double doubt) {
  return seen.low.clipping_error(-range.low, -seen.limits.low, doubt) +
         seen.high.clipping_error(range.high, seen.limits.high, doubt);
}

}  // namespace

void PeakTail::add(const Histogram& seen, int sign) {
  const auto bins = std::ssize(seen.counts);
  const double width = (double{seen.span.high} - seen.span.low) / static_cast<double>(bins);
  const double end = sign > 0 ? seen.span.high : -seen.span.low;
  float peak = 0;
  // From the outermost bin inwards, each taken at its outer edge.
  for (int64_t step = 0; step < bins; ++step) {
    const double magnitude = end - static_cast<double>(step) * width;
    if (magnitude <= width / 2) break;
    const int64_t count = seen.counts[sign > 0 ? bins - 1 - step : step];
    if (count == 0) continue;
    if (peak == 0) peak = static_cast<float>(magnitude);
    profile_[std::min(static_cast<size_t>(magnitude / peak * kProfileBins), kProfileBins - 1)] +=
        count;
  }
  if (peak == 0) return;
  ++samples_;
  peaks_.insert(std::ranges::upper_bound(peaks_, peak, std::greater<>()), peak);
  peaks_.resize(std::min<size_t>(peaks_.size(), kMostTailPeaks + 1));
}

PeakTail::PowerLaw PeakTail::fit(double doubt) const {
  if (samples_ < 2) return {samples_ == 0 ? 0 : peaks_[0]};
  const auto samples = static_cast<double>(samples_);
  const int64_t count =
      std::min({std::lround(kTailPeaksFactor * std::sqrt(samples)), kMostTailPeaks, samples_ - 1});
  double exponent = 0;  // Hill's estimate.
  for (int64_t rank = 0; rank < count; ++rank)
    exponent += std::log(peaks_[rank] / peaks_[count]) / static_cast<double>(count);
  // The largest peak may be low by chance.
  return {std::max<double>(peaks_[0], peaks_[count] * std::pow(count + 1, exponent)),
          exponent * (1 + doubt / std::sqrt(count)),
          std::max(-std::log((samples + 1) * kRarestInput), 0.0)};
}

double PeakTail::furthest() const {
  const PowerLaw law = fit(0);
  return law.start * std::exp(law.exponent * law.reach);
}

double PeakTail::clipping_error(double edge, double limit, double doubt) const {
  const auto [start, exponent, reach] = fit(doubt);
  const double beyond = 1 / static_cast<double>(samples_ + 1);
  const double step = reach / kTailSteps;
  // Such an input is taken as a seen one made louder.
  double error = 0;
  for (int index = 0; index < kTailSteps; ++index) {
    const double rarity = (index + 0.5) * step;
    const double peak = start * std::exp(exponent * rarity);
    double clipped = 0;
    for (size_t bin = 0; bin < kProfileBins; ++bin) {
      const double value = std::min(peak * static_cast<double>(bin + 1) / kProfileBins, limit);
      if (value > edge)
        clipped += static_cast<double>(profile_[bin]) * (value - edge) * (value - edge);
    }
    error += beyond * std::exp(-rarity) * step * clipped;
  }
  return error;
}

void Distribution::add(const Histogram& seen) {
  histogram.add(seen);
  low.add(seen, -1);
  high.add(seen, 1);
}

Interval Distribution::furthest() const {
  return {std::max(static_cast<float>(-low.furthest()), limits.low),
          std::min(static_cast<float>(high.furthest()), limits.high)};
}

double Distribution::clipping_error(const Interval& range) const {
  return both_ends(*this, range, kRiskDoubt);
}

double Distribution::error(const Interval& range) const {
  return histogram.rounding_error(range) + both_ends(*this, range, 0);
}

Interval Distribution::range(RangeMethod method) const {
  if (method != RangeMethod::Extrapolated) return histogram.range(method);
  Interval best = histogram.span;
  double least = error(best);
  for (float Interval::* end : {&Interval::high, &Interval::low, &Interval::high}) {
    Interval trial = best;
    for (int step = 0; step < kWideningTrials; ++step) {
      trial.*end = std::min(std::max(trial.*end * kWidening, limits.low), limits.high);
      // Both kinds of error are convex, so the first rise is the last.
      const double own = error(trial);
      if (own >= least) break;
      least = own;
      best = trial;
    }
  }
  return best;
}

}  // namespace assay
