#include "assay/analysis/element_statistics.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "assay/core/parallel.h"
#include "engine/analysis/tall_matrix.h"

namespace assay {
namespace {

// Blocks are summarised apart and merged in order, so threads cannot change a sum. One fits in
// the second-level cache.
constexpr int64_t kElementBlock = 16384;
constexpr double kNoBound = std::numeric_limits<double>::infinity();

// The stored elements of a tensor or sparse matrix, as blocks of doubles.
class ElementBlocks {
 public:
  explicit ElementBlocks(const Tensor& tensor)
      : tensor_(tensor.contiguous()), stored_(tensor.size()) {}
  explicit ElementBlocks(const SparseMatrix& matrix)
      : doubles_(matrix.values().data()),
        stored_(matrix.nonzeros()),
        implied_zeros_(matrix.rows() * matrix.columns() - stored_) {}

  int64_t implied_zeros() const { return implied_zeros_; }

  // `summarize(block)` for each block, in order.
  template <class Summarize>
  auto map(const Summarize& summarize, const Monitor& monitor) const {
    using Summary = decltype(summarize(std::span<const double>()));
    std::vector<Summary> summaries((stored_ + kElementBlock - 1) / kElementBlock);
    std::vector<std::vector<double>> scratch(available_threads());
    parallel_for(std::ssize(summaries), available_threads(), [&](int64_t index, int worker) {
      monitor.check();
      summaries[index] = summarize(block(index, scratch[worker]));
    });
    return summaries;
  }

 private:
  std::span<const double> block(int64_t index, std::vector<double>& scratch) const {
    const int64_t first = index * kElementBlock;
    const int64_t count = std::min(kElementBlock, stored_ - first);
    if (doubles_ != nullptr) return {doubles_ + first, doubles_ + first + count};
    visit_dtype(tensor_.dtype(), [&](auto zero) {
      const auto* elements = tensor_.data<decltype(zero)>() + first;
      scratch.assign(elements, elements + count);
    });
    return scratch;
  }

  Tensor tensor_;
  const double* doubles_ = nullptr;
  int64_t stored_ = 0;
  int64_t implied_zeros_ = 0;
};

struct BlockSummary {
  int64_t finite = 0;
  int64_t zeros = 0;
  int64_t nans = 0;
  int64_t infinities = 0;
  double minimum = kNoBound;
  double maximum = -kNoBound;
  double smallest_magnitude = kNoBound;
  // Wide enough for the square of any double.
  long double mean = 0;
  long double squared_deviations = 0;

  void merge(const BlockSummary& other) {
    if (other.finite > 0) {
      const long double share = static_cast<long double>(other.finite) / (finite + other.finite);
      const long double shift = other.mean - mean;
      squared_deviations += other.squared_deviations + shift * shift * share * finite;
      mean += shift * share;
    }
    finite += other.finite;
    zeros += other.zeros;
    nans += other.nans;
    infinities += other.infinities;
    minimum = std::min(minimum, other.minimum);
    maximum = std::max(maximum, other.maximum);
    smallest_magnitude = std::min(smallest_magnitude, other.smallest_magnitude);
  }
};

BlockSummary summarize_block(std::span<const double> block) {
  BlockSummary summary;
  long double sum = 0;
  for (const double value : block) {
    if (!std::isfinite(value)) {
      ++(std::isnan(value) ? summary.nans : summary.infinities);
      continue;
    }
    sum += value;
    summary.zeros += value == 0 ? 1 : 0;
    summary.minimum = std::min(summary.minimum, value);
    summary.maximum = std::max(summary.maximum, value);
    summary.smallest_magnitude =
        std::min(summary.smallest_magnitude, value == 0 ? kNoBound : std::abs(value));
  }
  summary.finite = std::ssize(block) - summary.nans - summary.infinities;
  if (summary.finite == 0) return summary;
  // The block is still in cache. Squaring deviations, not values, keeps a small spread's digits.
  summary.mean = sum / summary.finite;
  for (const double value : block) {
    const long double deviation = std::isfinite(value) ? value - summary.mean : 0;
    summary.squared_deviations += deviation * deviation;
  }
  return summary;
}

ElementStatistics statistics_of_blocks(const ElementBlocks& blocks, const Monitor& monitor) {
  BlockSummary total;
  if (const int64_t zeros = blocks.implied_zeros(); zeros > 0) {
    total = {.finite = zeros, .zeros = zeros, .minimum = 0, .maximum = 0};
  }
  for (const BlockSummary& block : blocks.map(summarize_block, monitor)) total.merge(block);

  ElementStatistics statistics{total.zeros, total.nans, total.infinities};
  if (total.finite == 0) return statistics;
  statistics.minimum = total.minimum;
  statistics.maximum = total.maximum;
  statistics.mean = static_cast<double>(total.mean);
  statistics.standard_deviation =
      static_cast<double>(std::sqrt(total.squared_deviations / total.finite));
  if (total.finite > total.zeros) statistics.smallest_magnitude = total.smallest_magnitude;
  return statistics;
}

struct BlockDistribution {
  std::array<int64_t, ElementDistribution::kBins> counts{};
  double signal = 0;
  double noise = 0;
};

ElementDistribution distribution_of_blocks(const ElementBlocks& blocks,
                                           const ElementStatistics& statistics,
                                           const Monitor& monitor) {
  if (std::isnan(statistics.minimum)) return {};
  constexpr double kInt8Steps = 127;
  const double scale = unit_scale(statistics.largest_magnitude());
  const double low = statistics.minimum * scale;
  const double range = statistics.maximum * scale - low;
  const int bins = range > 0 ? ElementDistribution::kBins : 1;
  const double bins_per_unit = range > 0 ? bins / range : 0;
  const double peak = statistics.largest_magnitude() * scale;
  const double steps_per_unit = peak > 0 ? kInt8Steps / peak : 0;
  const auto bin_of = [&](double scaled) {
    return std::min(static_cast<int>((scaled - low) * bins_per_unit), bins - 1);
  };
  const auto distribute = [&](std::span<const double> block) {
    BlockDistribution part;
    for (const double value : block) {
      if (!std::isfinite(value)) continue;
      ++part.counts[bin_of(value * scale)];
      const double steps = value * scale * steps_per_unit;
      const double error = steps - std::rint(steps);
      part.signal += steps * steps;
      part.noise += error * error;
    }
    return part;
  };

  ElementDistribution distribution{std::vector<int64_t>(bins)};
  if (blocks.implied_zeros() > 0) distribution.histogram[bin_of(0)] = blocks.implied_zeros();
  double signal = 0;
  double noise = 0;
  for (const BlockDistribution& part : blocks.map(distribute, monitor)) {
    for (int bin = 0; bin < bins; ++bin) distribution.histogram[bin] += part.counts[bin];
    signal += part.signal;
    noise += part.noise;
  }
  // Noise this faint is the rounding of the division by the scale.
  constexpr double kFaintestNoise = 1e-30;
  if (signal > 0) {
    distribution.int8_snr_db =
        noise > signal * kFaintestNoise ? 10 * std::log10(signal / noise) : kNoBound;
  }
  return distribution;
}

}  // namespace

ElementStatistics ElementStatistics::of(const Tensor& tensor, const Monitor& monitor) {
  return statistics_of_blocks(ElementBlocks(tensor), monitor);
}

ElementStatistics ElementStatistics::of(const SparseMatrix& matrix, const Monitor& monitor) {
  return statistics_of_blocks(ElementBlocks(matrix), monitor);
}

double ElementStatistics::largest_magnitude() const {
  return std::max(std::abs(minimum), std::abs(maximum));
}

double ElementStatistics::dynamic_range_db() const {
  return 20 * (std::log10(largest_magnitude()) - std::log10(smallest_magnitude));
}

ElementDistribution ElementDistribution::of(const Tensor& tensor,
                                            const ElementStatistics& statistics,
                                            const Monitor& monitor) {
  return distribution_of_blocks(ElementBlocks(tensor), statistics, monitor);
}

ElementDistribution ElementDistribution::of(const SparseMatrix& matrix,
                                            const ElementStatistics& statistics,
                                            const Monitor& monitor) {
  return distribution_of_blocks(ElementBlocks(matrix), statistics, monitor);
}

}  // namespace assay
