#include "engine/quantize/grouped_rounding.h"

#include <algorithm>
#include <array>
#include <bit>
#include <climits>

#include "assay/core/aligned_buffer.h"
#include "engine/formats/half.h"
#include "engine/quantize/weight_rounding.h"
#include "engine/tensor/strided_copy.h"

namespace assay {
namespace {

// The shares of a group's range that its values may cover. In 8 bits only the first is tried.
constexpr std::array kCoveredShares{1.0F, 0.94F, 0.88F, 0.8F};
// A smaller float16 has too few digits to serve as a scale.
constexpr float kLeastHalfScale = 0x1p-20F;

// Raised to a float16, or if none is near, to as many digits as the kernels keep.
float storable_scale(float scale, bool is_half) {
  if (is_half) return std::max(round_to_half(scale * (1 + 0x1p-11F) + 0x1p-25F), 0x1p-24F);
  return std::bit_cast<float>((std::bit_cast<uint32_t>(std::max(scale, 0x1p-120F)) + 0xFF) &
                              ~0xFFU);
}

// Rounds some filters. Every array has an element for each, so that all loops vectorise.
class GroupRounder {
 public:
  // `weights` is [depth, filters].
  GroupRounder(const Tensor& weights, const Form& form, const GroupGuidance& guidance)
      : weights_(weights),
        form_(form),
        guidance_(guidance),
        depth_(weights.shape()[0]),
        filters_(weights.shape()[1]),
        groups_(ceil_div(depth_, form.group_size)),
        top_(static_cast<float>((1 << form.weight_bits) - 1)),
        per_word_(32 / form.weight_bits),
        scales_(groups_ * filters_),
        inverses_(scales_.size()),
        zeros_(scales_.size()),
        words_(groups_ * form.group_size / per_word_ * filters_) {}

  // Into the rows of `grouped` from `first` on.
  void round(GroupedWeights& grouped, int64_t first) {
    for (int64_t group = 0; group < groups_; ++group) choose_grid(group);
    int64_t start = 0;
    for (const ErrorFeedback& block : guidance_.feedback) {
      block.round(
          weights_.slice(0, start, block.size()),
          [&](int64_t input, std::span<float> wanted) { round_input(start + input, wanted); });
      start += block.size();
    }
    std::vector<float> wanted(filters_);
    for (int64_t input = start; input < groups_ * form_.group_size; ++input) {
      for (int64_t i = 0; i < filters_; ++i) wanted[i] = input < depth_ ? row(input)[i] : 0;
      round_input(input, wanted);
    }

    const int64_t row_words = std::ssize(words_) / filters_;
    transpose_words(reinterpret_cast<const std::byte*>(words_.data()), filters_, row_words,
                    filters_, grouped.packed.row(first).raw(), row_words);
    const auto by_filter = [&](const std::vector<float>& values) {
      return Tensor::from_values(values).reshape({groups_, filters_}).transpose({1, 0});
    };
    grouped.scales.slice(0, first, filters_).assign(by_filter(scales_));
    if (grouped.zero_points)
      grouped.zero_points->slice(0, first, filters_).assign(by_filter(zeros_));
  }

 private:
  const float* row(int64_t input) const { return weights_.data<float>() + input * filters_; }
  float factor(int64_t input) const {
    return input < std::ssize(guidance_.factors) ? guidance_.factors[input] : 1;
  }

  void choose_grid(int64_t group) {
    const int64_t first = group * form_.group_size;
    const int64_t end = std::min(first + form_.group_size, depth_);
    std::array<float, kRoundedFilters> low{};
    std::array<float, kRoundedFilters> high{};
    for (int64_t input = first; input < end; ++input) {
      const float* exact = row(input);
      const float times = factor(input);
      for (int64_t i = 0; i < filters_; ++i) {
        const float weight = exact[i] * times;
        low[i] = weight < low[i] ? weight : low[i];
        high[i] = weight > high[i] ? weight : high[i];
      }
    }
    const float middle = (top_ + 1) / 2;
    std::array<float, kRoundedFilters> spans{};
    for (int64_t i = 0; i < filters_; ++i) {
      spans[i] = form_.has_zero_points ? (high[i] - low[i]) / top_
                                       : std::max(high[i] / (middle - 1), -low[i] / middle);
    }
    const float widest = std::ranges::max(spans);
    const bool is_half = widest == 0 || (widest >= kLeastHalfScale && widest < kLargestHalf / 2);

    const std::span shares =
        std::span(kCoveredShares).first(form_.weight_bits < CHAR_BIT ? kCoveredShares.size() : 1);
    std::array<float, kRoundedFilters> least{};
    for (const float share : shares) {
      Grid grid{};
      for (int64_t i = 0; i < filters_; ++i) {
        grid.scales[i] = storable_scale(share * spans[i], is_half);
        grid.inverses[i] = 1 / grid.scales[i];
        // What is cut off is shared between the two ends.
        const float centre = (high[i] + low[i]) / 2 * grid.inverses[i];
        grid.zeros[i] =
            form_.has_zero_points ? nearest_integer(top_ / 2 - centre, 0, top_) : middle;
      }
      const std::array errors = errors_of(grid, first, shares.size() > 1 ? end : first);
      for (int64_t i = 0; i < filters_; ++i) {
        if (share < 1 && errors[i] >= least[i]) continue;
        least[i] = errors[i];
        scales_[group * filters_ + i] = grid.scales[i];
        inverses_[group * filters_ + i] = grid.inverses[i];
        zeros_[group * filters_ + i] = grid.zeros[i];
      }
    }
  }

  struct Grid {
    std::array<float, kRoundedFilters> scales, inverses, zeros;
  };

  std::array<float, kRoundedFilters> errors_of(const Grid& grid, int64_t first, int64_t end) const {
    std::array<float, kRoundedFilters> errors{};
    const float top = top_;
    for (int64_t input = first; input < end; ++input) {
      const float* exact = row(input);
      const float times = factor(input);
      const float energy = guidance_.energies.empty() ? 1 : guidance_.energies[input];
      const float importance = energy / (times * times);
      for (int64_t i = 0; i < filters_; ++i) {
        const float steps = exact[i] * times * grid.inverses[i] + grid.zeros[i];
        const float error = (steps - nearest_integer(steps, 0, top)) * grid.scales[i];
        errors[i] += importance * error * error;
      }
    }
    return errors;
  }

  // As an ErrorFeedback::Rounder, and so without the factors.
  void round_input(int64_t input, std::span<float> weights) {
    const int64_t at = input / form_.group_size * filters_;
    const float* scales = &scales_[at];
    const float* inverses = &inverses_[at];
    const float* zeros = &zeros_[at];
    uint32_t* words = &words_[input / per_word_ * filters_];
    const auto shift = static_cast<int>(input % per_word_) * form_.weight_bits;
    const float times = factor(input);
    const float back = 1 / times;
    const float top = top_;
    std::array<float, kRoundedFilters> integers;  // NOLINT(*-member-init): it is written first.
    const size_t count = weights.size();
    for (size_t i = 0; i < count; ++i)
      integers[i] = nearest_integer(weights[i] * times * inverses[i] + zeros[i], 0, top);
    for (size_t i = 0; i < count; ++i) weights[i] = (integers[i] - zeros[i]) * scales[i] * back;
    for (size_t i = 0; i < count; ++i)
      words[i] |= static_cast<uint32_t>(static_cast<int32_t>(integers[i])) << shift;
  }

  const Tensor& weights_;
  const Form& form_;
  const GroupGuidance& guidance_;
  int64_t depth_;
  int64_t filters_;
  int64_t groups_;
  float top_;
  int64_t per_word_;
  std::vector<float> scales_;  // By group and filter, as are the next two.
  std::vector<float> inverses_;
  std::vector<float> zeros_;
  std::vector<uint32_t> words_;  // By depth and filter.
};

}  // namespace

GroupedWeights round_weights_in_groups(const Tensor& filters, const Form& form,
                                       const GroupGuidance& guidance) {
  const int64_t rows = filters.shape()[0];
  const int64_t depth = filters.shape()[1];
  const int64_t groups = ceil_div(depth, form.group_size);
  GroupedWeights grouped{
      form.weight_bits, depth,
      Tensor(DType::UInt8, {rows, groups, form.group_size * form.weight_bits / CHAR_BIT}),
      Tensor(DType::Float32, {rows, groups})};
  if (form.has_zero_points) grouped.zero_points = Tensor(DType::UInt8, {rows, groups});
  for (int64_t first = 0; first < rows; first += kRoundedFilters) {
    const Tensor some =
        filters.slice(0, first, std::min(kRoundedFilters, rows - first)).transpose({1, 0}).clone();
    GroupRounder(some, form, guidance).round(grouped, first);
  }
  return grouped;
}

double grouped_row_bytes(const Form& form, int64_t depth) {
  const int64_t groups = ceil_div(depth, form.group_size);
  const int64_t zero_bytes =
      form.has_zero_points ? ceil_div(groups * form.weight_bits, CHAR_BIT) : 0;
  const int64_t group_bytes = form.group_size * form.weight_bits / CHAR_BIT;
  return static_cast<double>(groups * (group_bytes + int64_t{sizeof(uint16_t)}) + zero_bytes);
}

}  // namespace assay
