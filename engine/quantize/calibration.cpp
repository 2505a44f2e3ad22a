#include "engine/quantize/calibration.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "assay/rewrites/rewrites.h"
#include "engine/ops/axes.h"
#include "engine/skeleton/sample_runner.h"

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

constexpr size_t kCalibrationBins = 2048;
// For a value that was always 0. Any range would hold it; a narrow one rounds the bias finely.
constexpr Interval kIdleRange{0, 1.0F / 256};

AxisSplit split_by_channel(const Tensor& tensor, std::optional<int> axis) {
  return axis ? split_around(tensor.layout(), resolve_axis(*axis, tensor.rank()))
              : AxisSplit{.inner = tensor.size()};
}

void widen(Interval& range, const Interval& other) {
  range = {std::min(range.low, other.low), std::max(range.high, other.high)};
}

// The least or greatest element of each channel, or NaN if it has one.
std::vector<float> channel_extremes(ReductionKind kind, const Tensor& tensor,
                                    const AxisSplit& split, const Target& serial) {
  const auto* runs = tensor.data<float>();
  std::vector<float> of_runs;
  if (split.inner > 1) {
    of_runs.resize(split.outer * split.length);
    reduce_axis(kind, {std::ssize(of_runs), split.inner, 1}, runs, of_runs.data(), serial);
    runs = of_runs.data();
  }
  std::vector<float> extremes(split.length);
  reduce_axis(kind, {1, split.outer, split.length}, runs, extremes.data(), serial);
  return extremes;
}

// Counts the elements, each divided by its channel's factor.
void add_divided(Histogram& histogram, const Tensor& tensor, const AxisSplit& split,
                 std::span<const float> factors) {
  const std::span<const float> all = tensor.values<float>();
  // Shorter runs of one channel are not worth a call each.
  constexpr int64_t kLongRun = 256;
  if (split.inner >= kLongRun) {
    for (int64_t run = 0; run < split.outer * split.length; ++run)
      histogram.add(all.subspan(run * split.inner, split.inner), 1 / factors[run % split.length]);
    return;
  }
  std::vector<float> reciprocals(split.length * split.inner);
  for (int64_t channel = 0; channel < split.length; ++channel)
    std::fill_n(&reciprocals[channel * split.inner], split.inner, 1 / factors[channel]);
  std::vector<float> slab(reciprocals.size());
  for (size_t first = 0; first < all.size(); first += slab.size()) {
    std::ranges::transform(all.subspan(first, slab.size()), reciprocals, slab.begin(),
                           std::multiplies<>());
    histogram.add(slab);
  }
}

// Calls `visit(value, tensor)` from several threads, for each value that a sample reaches.
template <class Visitor>
void observe(const Calibration& calibration, std::span<RoundedValue> values, const Monitor& monitor,
             const Visitor& visit) {
  if (values.empty()) return;
  std::vector<ValueId> wanted(values.size());
  std::ranges::transform(values, wanted.begin(), &RoundedValue::value);
  const SkeletonCompiler& model = calibration.model;
  const Padding padding(model, wanted, calibration.samples, calibration.target, monitor);
  SampleRunner(model.for_variant(cut(model.graph(), wanted)), {}, calibration.target)
      .run(calibration.samples, monitor, [&](size_t sample, const std::vector<Tensor>& seen) {
        for (size_t i = 0; i < seen.size(); ++i) {
          const Tensor real =
              with_all_channels(padding, seen[i], wanted[i], sample, values[i].channel_axis);
          if (real.size() > 0) visit(values[i], real);
        }
      });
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
  // One small peak among a few gives an exponent that would leave no steps for any seen value. The
  // risk of clipping is still counted by the law.
  constexpr double kMostPastThePeak = 64;
  const double limit = samples_ == 0 ? 0 : kMostPastThePeak * peaks_[0];
  return std::min(law.start * std::exp(law.exponent * law.reach), limit);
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

Interval RoundedValue::span(std::span<const float> divisors) const {
  Interval whole;
  for (size_t channel = 0; channel < channels.size(); ++channel) {
    const float divisor = divisors.empty() ? 1 : divisors[channel];
    widen(whole, {channels[channel].low / divisor, channels[channel].high / divisor});
  }
  return whole;
}

void RoundedValue::use_method(RangeMethod chosen) {
  method = chosen;
  range = distribution.range(method);
}

Quantization quantization_over(Interval range, Scheme scheme, bool symmetric) {
  // Far enough from the least float that a product of two scales is one too.
  constexpr float kNarrowest = 1e-18F;
  if (range.high - range.low < kNarrowest) range = kIdleRange;
  const SchemeDefinition& definition = definition_of(scheme);
  const float low = definition.headroom * range.low;
  const float high = definition.headroom * range.high;
  if (!symmetric && !definition.activations.symmetric) return Quantization::spanning(low, high);
  const int32_t middle = 1 << (definition.activations.bits - 1);
  return {std::max(-low, high) / static_cast<float>(middle - 1), middle};
}

Tensor with_all_channels(const Padding& padding, const Tensor& tensor, ValueId value, size_t sample,
                         std::optional<int> channel_axis) {
  Tensor real = padding.without_padding(tensor, value, sample);
  // A value in a branch that the sample does not take is empty, and has no channels.
  if (!channel_axis || tensor.size() == 0) return real;
  const int axis = resolve_axis(*channel_axis, tensor.rank());
  return real.shape()[axis] == tensor.shape()[axis] ? real : tensor;
}

void Calibration::find_ranges(std::span<RoundedValue> values, const Monitor& monitor) const {
  std::mutex mutex;
  observe(*this, values, monitor, [&](RoundedValue& value, const Tensor& tensor) {
    const AxisSplit split = split_by_channel(tensor, value.channel_axis);
    const Target serial{target.isa, 1};
    const std::vector<float> lows = channel_extremes(ReductionKind::Min, tensor, split, serial);
    const std::vector<float> highs = channel_extremes(ReductionKind::Max, tensor, split, serial);
    std::unique_lock lock(mutex);
    if (value.variants.size() < kFewestVariants) {
      lock.unlock();
      const size_t hash = XXH3_64bits(tensor.raw(), tensor.bytes().size());
      lock.lock();
      if (value.variants.size() < kFewestVariants) value.variants.insert(hash);
    }
    value.elements += tensor.size();
    value.channels.resize(split.length);
    for (int64_t channel = 0; channel < split.length; ++channel) {
      const float low = lows[channel];
      const float high = highs[channel];
      value.finite = value.finite && std::isfinite(low) && std::isfinite(high);
      widen(value.channels[channel],
            {std::max(low, value.useful.low), std::min(high, value.useful.high)});
    }
  });
}

void Calibration::fill_histograms(std::span<RoundedValue> values, const Monitor& monitor) const {
  for (RoundedValue& value : values) {
    const Interval limits{std::max(value.useful.low, value.possible.low),
                          std::min(value.useful.high, value.possible.high)};
    const auto empty = [&](std::span<const float> factors) {
      Distribution made{{value.span(factors), std::vector<int64_t>(kCalibrationBins)}};
      if (factors.empty()) made.limits = limits;
      widen(made.limits, made.histogram.span);
      return made;
    };
    value.distribution = empty(value.factors);
    if (!value.factors.empty()) value.undivided = empty({});
  }
  std::mutex mutex;
  observe(*this, values, monitor, [&](RoundedValue& value, const Tensor& tensor) {
    const auto add_to = [&](Distribution& distribution, std::span<const float> factors) {
      Histogram seen{distribution.histogram.span, std::vector<int64_t>(kCalibrationBins)};
      if (factors.empty()) {
        seen.add(tensor.values<float>());
      } else {
        add_divided(seen, tensor, split_by_channel(tensor, value.channel_axis), factors);
      }
      const std::scoped_lock lock(mutex);
      distribution.add(seen);
    };
    add_to(value.distribution, value.factors);
    if (value.undivided) add_to(*value.undivided, {});
  });
  for (RoundedValue& value : values) {
    value.use_method(RangeMethod::Extrapolated);
    if (value.range == value.distribution.histogram.span) value.method = RangeMethod::MinMax;
    if (value.undivided) value.undivided_range = value.undivided->range(RangeMethod::Extrapolated);
  }
}

}  // namespace assay
