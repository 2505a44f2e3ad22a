#include "engine/precision/loss/variation.h"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <numeric>
#include <optional>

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
    for (const float value : values) {
      if (value == 0 || !std::isfinite(value)) continue;
      (value < 0 ? negative : positive).set(std::abs(value) < 2 ? 0 : std::ilogb(value));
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

bool Variation::is_mask(double value) const { return value < mask_limit_ || std::isinf(value); }

void Variation::find_shape_and_masks(const References& references, bool are_items) {
  std::optional<Shape> common;
  Octaves octaves;
  references([&](const Tensor& reference) {
    if (reference.size() == 0) return;
    samples_ += 1;
    octaves.add(reference.to_vector<float>());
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

Tensor Variation::spread(const Tensor& values, const Shape& shape) const {
  const bool fits = mean_.rank() == 0 ||
                    std::ranges::equal(mean_.shape(), shape, [](int64_t own, int64_t wanted) {
                      return own == wanted || own == 1;
                    });
  if (fits) return values.broadcast_to(shape).contiguous();
  // A shape that the fitted samples never had gets the mean of all elements.
  const std::vector<double> all = values.to_vector<double>();
  const double mean = std::reduce(all.begin(), all.end()) / static_cast<double>(all.size());
  return Tensor::from_scalar(mean, shape);
}

bool Variation::find_mean(const References& references) {
  Tensor places(DType::Int64, mean_.shape());
  std::iota(places.data<int64_t>(), places.data<int64_t>() + places.size(), 0);
  std::vector<double> sums(mean_.size());
  std::vector<double> counts(mean_.size());
  std::vector<bool> has_mask(mean_.size());
  references([&](const Tensor& reference) {
    if (reference.size() == 0) return;
    const Tensor own = spread(places, reference.shape());
    const auto* place = own.data<int64_t>();
    for (const double value : reference.to_vector<double>()) {
      const int64_t at = *place++;
      has_mask[at] = has_mask[at] || is_mask(value);
      if (is_mask(value)) continue;
      sums[at] += value;
      counts[at] += 1;
    }
  });
  bool masks_move = false;
  for (size_t at = 0; at < sums.size(); ++at) {
    mean_.data<double>()[at] = sums[at] / std::max(counts[at], 1.0);
    masks_move = masks_move || (has_mask[at] && counts[at] > 0);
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
  const Tensor means = spread(mean_, reference.shape());
  const auto* mean = means.data<double>();
  const auto* got = actual.data<T>();
  const auto* wanted = reference.data<T>();
  const int64_t length = reference.rank() == 0 ? 1 : reference.shape().back();
  for (int64_t first = 0; first < reference.size(); first += length) {
    double error_sum = 0;
    double distance_sum = 0;
    double count = 0;
    for (int64_t i = first; i < first + length; ++i) {
      const double error = got[i] == wanted[i] ? 0 : double{got[i]} - wanted[i];
      const double rounding = 4 * std::numeric_limits<T>::epsilon() * std::abs(wanted[i]);
      if (is_mask(wanted[i])) {
        // What was added to a huge mask is lost in its rounding.
        if (!(std::abs(error) < rounding)) sums.mask_error += error * error;
        continue;
      }
      const double distance = double{wanted[i]} - mean[i];
      sums.varies = sums.varies || std::abs(distance) > rounding;
      sums.error += error * error;
      sums.distance += distance * distance;
      sums.size += double{wanted[i]} * wanted[i];
      error_sum += error;
      distance_sum += distance;
      count += 1;
    }
    if (count == 0) continue;
    sums.offset_error += error_sum * error_sum / count;
    sums.offset_distance += distance_sum * distance_sum / count;
    sums.elements += count;
    sums.rows += 1;
  }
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
