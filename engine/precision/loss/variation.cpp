#include "engine/precision/loss/variation.h"

#include <algorithm>
#include <array>
#include <bit>
#include <bitset>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "engine/precision/loss/row_sums.h"

namespace assay {
namespace {

// Masks are negative, of 2⁶ or more, all within two octaves, and three clear of any other value.
constexpr int kLeastMaskExponent = 6;
constexpr int kMaskGapOctaves = 3;
constexpr int kOctaves = std::numeric_limits<float>::max_exponent;
// Rows' offsets are judged apart if they vary this much beside the rest, so that they would hide a
// tenth of a loss, and twice as much as the means of independent elements do.
constexpr double kNoticedOffsetShare = 0.25;
constexpr double kChanceMultiple = 2;

// Octave 0 has all that is below 2, but not 0.
struct Octaves {
  std::bitset<kOctaves> negative;
  std::bitset<kOctaves> positive;

  void add(std::span<const float> values) {
    // By a float's first nine bits, which are its sign and its exponent.
    constexpr int kExponents = 256;
    constexpr int kBias = kOctaves - 1;
    std::array<bool, size_t{2} * kExponents> seen{};
    for (const float value : values) {
      if (value != 0) seen[std::bit_cast<uint32_t>(value) >> 23] = true;
    }
    // The last exponent is that of infinity and NaN.
    for (int exponent = 0; exponent < kExponents - 1; ++exponent) {
      if (seen[exponent]) positive.set(std::max(exponent - kBias, 0));
      if (seen[kExponents + exponent]) negative.set(std::max(exponent - kBias, 0));
    }
  }

  float mask_limit() const {
    float limit = -std::numeric_limits<float>::infinity();
    const std::bitset any = negative | positive;
    for (int top = kOctaves - 1; top >= kLeastMaskExponent; --top) {
      if (!any[top]) continue;
      const int bottom = negative[top - 1] ? top - 1 : top;
      const std::bitset below = any << (kOctaves - bottom);
      if (positive[top] || positive[bottom] || below.none() ||
          (below >> (kOctaves - kMaskGapOctaves)).any()) {
        break;
      }
      limit = -std::ldexp(1.0F, bottom - 1);
      top = bottom;
    }
    return limit;
  }
};

int64_t row_length(const Shape& shape) { return shape.empty() ? 1 : shape.back(); }

}  // namespace

// Sums of squares over the elements that are not masks.
struct Variation::Sums {
  double error = 0;
  double distance = 0;  // From the mean.
  double size = 0;
  double offset_error = 0;  // The parts of the first two that lie in rows' means.
  double offset_distance = 0;
  double elements = 0;
  double rows = 0;
  double mask_error = 0;
  bool varies = false;  // Whether any element does, by more than its own rounding.
};

Variation::Variation(const References& references, bool are_items) {
  find_shape_and_masks(references, are_items);
  if (!find_mean(references) && std::isfinite(mask_limit_)) {
    // The mean takes in masks that never move, and such values may as well be data.
    mask_limit_ = -std::numeric_limits<float>::infinity();
    find_mean(references);
  }
  find_row_offsets(references);
}

void Variation::find_shape_and_masks(const References& references, bool are_items) {
  std::optional<Shape> common;
  Octaves octaves;
  references([&](const Tensor& reference) {
    if (reference.size() == 0) return;
    samples_ += 1;
    const Tensor floats = reference.cast(DType::Float32).contiguous();
    octaves.add(floats.values<float>());
    if (!common) common = reference.shape();
    if (common->size() != reference.shape().size()) common = Shape{};
    for (size_t axis = 0; axis < common->size(); ++axis) {
      if ((*common)[axis] != reference.shape()[axis] || (are_items && axis == 0))
        (*common)[axis] = 1;
    }
  });
  mask_limit_ = octaves.mask_limit();
  mean_ = Tensor::zeros(DType::Float64, common.value_or(Shape{}));
}

bool Variation::has_mean_for(const Shape& shape) const {
  return mean_.rank() == 0 ||
         std::ranges::equal(mean_.shape(), shape,
                            [](int64_t own, int64_t wanted) { return own == wanted || own == 1; });
}

template <class Visitor>
void Variation::for_each_row(const Shape& shape, const Visitor& visit) const {
  const Layout spread = mean_.layout().broadcast_to(shape);
  const int64_t length = row_length(shape);
  Shape index(shape.size());
  int64_t place = 0;
  for (int64_t first = 0, size = spread.size(); first < size; first += length) {
    visit(first, place);
    for (int axis = spread.rank() - 2; axis >= 0; --axis) {
      place += spread.stride(axis);
      if (++index[axis] < shape[axis]) break;
      place -= std::exchange(index[axis], 0) * spread.stride(axis);
    }
  }
}

bool Variation::find_mean(const References& references) {
  std::vector<double> sums(mean_.size());
  std::vector<double> counts(mean_.size());
  double visits = 0;  // To each place, by masks too.
  const auto add = [&]<class T>(std::span<const T> values, const Shape& shape) {
    const int64_t length = row_length(shape);
    const int64_t run = is_mean_by_row() ? 1 : length;
    for_each_row(shape, [&](int64_t first, int64_t place) {
      for (int64_t at = first; at < first + length; at += run) {
        add_unmasked(values.subspan(at, run), mask_limit_, std::span(sums).subspan(place, run),
                     std::span(counts).subspan(place, run));
      }
    });
  };
  references([&](const Tensor& reference) {
    if (reference.size() == 0) return;
    visits += static_cast<double>(reference.size()) / static_cast<double>(mean_.size());
    const Tensor packed = reference.contiguous();
    if (packed.dtype() == DType::Float64) {
      add(packed.values<double>(), packed.shape());
    } else {
      add(packed.values<float>(), packed.shape());
    }
  });
  const std::span<double> means = mean_.values<double>();
  bool masks_move = false;
  for (size_t at = 0; at < sums.size(); ++at) {
    means[at] = sums[at] / std::max(counts[at], 1.0);
    masks_move = masks_move || (counts[at] > 0 && counts[at] < visits);
  }
  return masks_move;
}

void Variation::find_row_offsets(const References& references) {
  Sums all;
  references([&](const Tensor& reference) {
    const Sums own = sums_of(reference, reference);
    all.distance += own.distance;
    all.varies = all.varies || own.varies;
    all.offset_distance += own.offset_distance;
    all.elements += own.elements;
    all.rows += own.rows;
  });
  if (!all.varies) return;
  variance_ = all.distance / all.elements;
  const double within = all.distance - all.offset_distance;
  // Rows may be nothing but their offsets.
  if (all.elements == all.rows || within <= 1e-12 * all.distance) return;
  const double chance_share = all.rows / (all.elements - all.rows);
  if (all.offset_distance > std::max(kNoticedOffsetShare, kChanceMultiple * chance_share) * within)
    offset_share_ = std::min(within / all.offset_distance, std::nextafter(1.0, 0.0));
}

template <class T>
Variation::Sums Variation::sums_in(const Tensor& actual, const Tensor& reference) const {
  Sums sums;
  const std::span<const T> got = actual.values<T>();
  const std::span<const T> wanted = reference.values<T>();
  const std::span<const double> means = mean_.values<double>();
  const int64_t length = row_length(reference.shape());
  const auto add_row = [&](int64_t first, std::span<const double> own_means) {
    const RowDeviation row = deviation_of(got.subspan(first, length), wanted.subspan(first, length),
                                          own_means, mask_limit_);
    sums.mask_error += row.squared_mask_error;
    if (row.count == 0) return;
    sums.varies = sums.varies || row.varies;
    sums.error += row.squared_error;
    sums.distance += row.squared_distance;
    sums.size += row.squared_size;
    sums.offset_error += row.error * row.error / row.count;
    sums.offset_distance += row.distance * row.distance / row.count;
    sums.elements += row.count;
    sums.rows += 1;
  };
  std::vector<double> repeated;
  if (!has_mean_for(reference.shape())) {
    // A shape that the fitted samples never had gets the mean of all elements.
    repeated.assign(length,
                    std::reduce(means.begin(), means.end()) / static_cast<double>(means.size()));
    for (int64_t first = 0; first < std::ssize(wanted); first += length) add_row(first, repeated);
    return sums;
  }
  const bool is_by_row = is_mean_by_row();
  for_each_row(reference.shape(), [&](int64_t first, int64_t place) {
    if (is_by_row) repeated.assign(length, means[place]);
    add_row(first, is_by_row ? repeated : means.subspan(place, length));
  });
  return sums;
}

Variation::Sums Variation::sums_of(const Tensor& actual, const Tensor& reference) const {
  if (reference.size() == 0) return {};
  return reference.dtype() == DType::Float64 ? sums_in<double>(actual, reference)
                                             : sums_in<float>(actual, reference);
}

LossTerm Variation::term(const Tensor& actual, const Tensor& reference, bool is_fitted) const {
  Sums sums = sums_of(actual, reference);
  if (offset_share_ < 1) {
    sums.error -= (1 - offset_share_) * sums.offset_error;
    sums.distance = std::max(sums.distance - sums.offset_distance, 0.0);
  }
  // Masked places count only where they do worse than the rest, as when a mask moves.
  const double unmasked_share =
      std::max(sums.elements, 1.0) / static_cast<double>(std::max<int64_t>(reference.size(), 1));
  const double error = std::max((sums.error + sums.mask_error) * unmasked_share, sums.error);
  // The mean of n samples is nearer to those than the true mean is, and further from others.
  const double bias = 1 + (is_fitted ? -1 : 1) / samples_;
  return {.error = error, .weight = sums.distance / bias, .size = sums.size};
}

}  // namespace assay
