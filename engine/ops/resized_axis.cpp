#include "engine/ops/resized_axis.h"

#include <algorithm>
#include <cmath>

namespace assay {
namespace {

// In float, as runtimes compute it: ties must fall on the same side.
float source_position(const std::string& transform, const ResizedAxis& resized, int64_t index) {
  const auto x = static_cast<float>(index);
  const auto input = static_cast<float>(resized.input);
  const auto output = static_cast<float>(resized.output);
  const float half_pixel = (x + 0.5F) / resized.scale - 0.5F;
  if (transform == "half_pixel") return half_pixel;
  if (transform == "pytorch_half_pixel") return resized.output > 1 ? half_pixel : 0;
  if (transform == "half_pixel_symmetric") {
    return half_pixel + input / 2 * (1 - output / (resized.scale * input));
  }
  if (transform == "align_corners") return resized.output > 1 ? x * (input - 1) / (output - 1) : 0;
  if (transform == "asymmetric") return x / resized.scale;
  if (transform == "tf_half_pixel_for_nn") return (x + 0.5F) / resized.scale;
  if (transform != "tf_crop_and_resize") {
    refuse("the coordinate_transformation_mode \"{}\" is not supported", transform);
  }
  if (resized.output == 1) return (resized.crop_start + resized.crop_end) / 2 * (input - 1);
  return resized.crop_start * (input - 1) +
         x * (resized.crop_end - resized.crop_start) * (input - 1) / (output - 1);
}

float round_position(const std::string& rounding, float position, float scale) {
  if (rounding == "round_prefer_floor") return std::ceil(position - 0.5F);
  if (rounding == "round_prefer_ceil") return std::floor(position + 0.5F);
  if (rounding == "floor" || (rounding == kRoundByScale && scale >= 1)) return std::floor(position);
  if (rounding == "ceil" || rounding == kRoundByScale) return std::ceil(position);
  refuse("the nearest_mode \"{}\" is not supported", rounding);
}

// Keys's kernel, with slope `a` at a distance of 1.
double cubic_weight(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

}  // namespace

std::vector<float> ResizedAxis::positions(const Attributes& attributes) const {
  const std::string transform = attributes.text("coordinate_transformation_mode", "half_pixel");
  std::vector<float> result(output);
  for (int64_t index = 0; index < output; ++index) {
    const float position = source_position(transform, *this, index);
    if (!std::isfinite(position)) refuse("its region of interest is not finite");
    // Only a crop reaches this far out, and what it finds there is not used.
    result[index] = std::clamp(position, -1.0F, static_cast<float>(input));
  }
  return result;
}

Ints ResizedAxis::nearest_sources(const Attributes& attributes) const {
  const std::string rounding = attributes.text("nearest_mode", "round_prefer_floor");
  Ints sources;
  sources.reserve(output);
  for (const float position : positions(attributes)) {
    const auto nearest = static_cast<int64_t>(round_position(rounding, position, scale));
    sources.push_back(std::clamp<int64_t>(nearest, 0, input - 1));
  }
  return sources;
}

Resampling ResizedAxis::resampling(const Attributes& attributes) const {
  const bool cubic = attributes.text("mode", "nearest") == "cubic";
  const double slope = attributes.real("cubic_coeff_a", -0.75F);
  const bool excludes_outside = attributes.flag("exclude_outside");
  // Antialiasing stretches the kernel over all the inputs that shrink into one output.
  const double stretch = attributes.flag("antialias") ? std::max(1.0 / scale, 1.0) : 1;
  const double reach = (cubic ? 2 : 1) * stretch;
  Resampling result;
  for (const double position : positions(attributes)) {
    double total = 0;
    const auto last = static_cast<int64_t>(std::floor(position + reach));
    for (auto tap = static_cast<int64_t>(std::ceil(position - reach)); tap <= last; ++tap) {
      const double distance = std::abs(static_cast<double>(tap) - position) / stretch;
      const double weight = cubic ? cubic_weight(distance, slope) : 1 - distance;
      const int64_t source = std::clamp<int64_t>(tap, 0, input - 1);
      if (weight == 0 || (excludes_outside && source != tap)) continue;
      result.taps.push_back({static_cast<int32_t>(source), static_cast<float>(weight)});
      total += weight;
    }
    for (ResamplingTap& tap : std::span(result.taps).subspan(result.starts.back())) {
      tap.weight = static_cast<float>(tap.weight / total);
    }
    result.starts.push_back(std::ssize(result.taps));
  }
  return result;
}

}  // namespace assay
