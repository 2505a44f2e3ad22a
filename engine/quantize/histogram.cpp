#include "assay/quantize/histogram.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "assay/kernels/quantization.h"
#include "engine/core/vector_loops.h"

namespace assay {
namespace {

constexpr double kPercentileTail = 1e-4;
// Each end of the range is tried at this many places, each a little nearer to zero.
constexpr int kRangeTrials = 48;
constexpr float kRangeShrink = 0.94F;

double edge_of(const Histogram& histogram, double bin) {
  const auto [low, high] = histogram.span;
  return low + (double{high} - low) * bin / static_cast<double>(histogram.counts.size());
}

double total_of(const Histogram& histogram) {
  return static_cast<double>(
      std::accumulate(histogram.counts.begin(), histogram.counts.end(), histogram.zeros));
}

Interval percentile_range(const Histogram& histogram) {
  const auto bins_in_tail = [room = kPercentileTail * total_of(histogram)](const auto& first,
                                                                           const auto& last) {
    double seen = 0;
    const auto past = [&](int64_t count) { return (seen += static_cast<double>(count)) > room; };
    return static_cast<double>(std::find_if(first, last, past) - first);
  };
  const std::vector<int64_t>& counts = histogram.counts;
  const double low = edge_of(histogram, bins_in_tail(counts.begin(), counts.end()));
  const double high = edge_of(
      histogram, static_cast<double>(counts.size()) - bins_in_tail(counts.rbegin(), counts.rend()));
  if (low >= high) return histogram.span;
  return {std::min(static_cast<float>(low), 0.0F), std::max(static_cast<float>(high), 0.0F)};
}

Interval least_error_range(const Histogram& histogram) {
  Interval best = histogram.span;
  double least = histogram.rounding_error(best);
  for (float Interval::* end : {&Interval::high, &Interval::low, &Interval::high}) {
    Interval trial = best;
    trial.*end = histogram.span.*end;
    for (int step = 0; step < kRangeTrials && trial.*end != 0; ++step) {
      if (const double error = histogram.rounding_error(trial); error < least) {
        least = error;
        best = trial;
      }
      trial.*end *= kRangeShrink;
    }
  }
  return best;
}

}  // namespace

void Histogram::add(std::span<const float> values, float factor) {
  const auto bins = static_cast<float>(counts.size());
  const float per_unit = span.high > span.low ? bins / (span.high - span.low) : 0;
  // Bins are found a block at a time, which vectorises, though counting in them cannot.
  constexpr int kBlock = 256;
  zeros += with_widest_vectors([=, low = span.low, into = counts.data()] {
    const int last = static_cast<int>(bins) - 1;
    std::array<int, kBlock> places{};
    std::array<int, kBlock> steps{};
    auto uncounted = std::ssize(values);
    for (size_t first = 0; first < values.size(); first += kBlock) {
      const int size = static_cast<int>(std::min<size_t>(kBlock, values.size() - first));
      int counted = 0;
      for (int i = 0; i < size; ++i) {
        const float value = values[first + i];
        // In this order a NaN counts in the first bin.
        const float place = std::min(std::max(0.0F, (value * factor - low) * per_unit), bins - 1);
        // Zeros would all wait on one counter, so each adds nothing to a different one.
        places[i] = value != 0 ? static_cast<int>(place) : std::min(i, last);
        steps[i] = value != 0 ? 1 : 0;
        counted += steps[i];
      }
      for (int i = 0; i < size; ++i) into[places[i]] += steps[i];
      uncounted -= counted;
    }
    return uncounted;
  });
}

void Histogram::add(const Histogram& other) {
  std::ranges::transform(counts, other.counts, counts.begin(), std::plus<>());
  zeros += other.zeros;
}

Interval Histogram::range(RangeMethod method) const {
  if (method == RangeMethod::MinMax || method == RangeMethod::Extrapolated) return span;
  return method == RangeMethod::Mse ? least_error_range(*this) : percentile_range(*this);
}

double Histogram::rounding_error(const Interval& range) const {
  const double inside = std::pow((double{range.high} - range.low) / kQuantizedMax, 2) / 12;
  double error = 0;
  for (size_t bin = 0; bin < counts.size(); ++bin) {
    const double value = edge_of(*this, static_cast<double>(bin) + 0.5);
    const double beyond = std::max({range.low - value, value - range.high, 0.0});
    error += static_cast<double>(counts[bin]) * std::max(beyond * beyond, inside);
  }
  return error;
}

double Histogram::clip_rate(const Interval& range) const {
  int64_t clipped = 0;
  for (size_t bin = 0; bin < counts.size(); ++bin) {
    const double value = edge_of(*this, static_cast<double>(bin) + 0.5);
    if (value < range.low || value > range.high) clipped += counts[bin];
  }
  return clipped == 0 ? 0 : static_cast<double>(clipped) / total_of(*this);
}

Histogram Histogram::coarsened(size_t bins) const {
  Histogram coarse{span, std::vector<int64_t>(bins), zeros};
  for (size_t bin = 0; bin < counts.size(); ++bin) {
    coarse.counts[bin * bins / counts.size()] += counts[bin];
  }
  return coarse;
}

}  // namespace assay
