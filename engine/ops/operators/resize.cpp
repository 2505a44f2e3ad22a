#include <algorithm>
#include <cmath>
#include <utility>

#include "assay/graph/attributes.h"
#include "assay/kernels/resampling.h"
#include "engine/core/transformed.h"
#include "engine/ops/axes.h"
#include "engine/ops/gather_along.h"
#include "engine/ops/operator.h"
#include "engine/ops/term.h"

namespace assay {
namespace {

/// One axis of a Resize. Its functions take the node's attributes, and throw InputError for a mode
/// that they do not know.
struct ResizedAxis {
  int axis = 0;
  int64_t input = 1;
  int64_t output = 1;
  float scale = 1;
  /// The part of the input that tf_crop_and_resize takes.
  float crop_start = 0;
  float crop_end = 1;

  /// Where each output lies in the input, which may be outside it.
  std::vector<float> positions(const Attributes& attributes) const;
  Ints nearest_sources(const Attributes& attributes) const;
  /// For the modes linear and cubic.
  Resampling resampling(const Attributes& attributes) const;
};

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
  return transformed(positions(attributes), [&](float position) {
    const auto nearest = static_cast<int64_t>(round_position(rounding, position, scale));
    return std::clamp<int64_t>(nearest, 0, input - 1);
  });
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

bool crops(const Lowering& lowering) {
  return lowering.attributes().text("coordinate_transformation_mode", "") == "tf_crop_and_resize";
}

// Gives every axis the one scale at which all fit inside their sizes, or all cover them.
void keep_aspect_ratio(const std::string& policy, std::vector<ResizedAxis>& axes) {
  if (policy == "stretch" || axes.empty()) return;
  if (policy != "not_larger" && policy != "not_smaller") {
    refuse("the keep_aspect_ratio_policy \"{}\" is not supported", policy);
  }
  const auto [least, most] = std::ranges::minmax(axes, {}, &ResizedAxis::scale);
  for (ResizedAxis& resized : axes) {
    resized.scale = policy == "not_larger" ? least.scale : most.scale;
    resized.output = std::lround(resized.scale * static_cast<float>(resized.input));
  }
}

std::vector<ResizedAxis> resized_axes(Lowering& lowering) {
  const Operand& data = lowering.input(0);
  const auto named = lowering.attributes().find<Ints>("axes");
  const std::vector<int> axes = named ? resolve_axes(*named, data.rank()) : all_axes(data.rank());
  const auto floats = [&](size_t index, bool needed) {
    return needed ? lowering.constant_input(index).to_vector<float>() : std::vector<float>();
  };
  const Ints sizes = lowering.ints_input(3);
  const std::vector<float> scales = floats(2, sizes.empty());
  const std::vector<float> region = floats(1, crops(lowering));
  if (sizes.size() + scales.size() != axes.size()) refuse("it needs a scale or size for each axis");
  if (crops(lowering) && region.size() != 2 * axes.size()) {
    refuse("its region of interest needs a start and an end for each axis");
  }
  const auto check = [](float input, float scale) {
    const bool sensible =
        scale > 0 && std::max(scale, 1.0F) * input < static_cast<float>(kMaxMaterializedElements);
    if (!sensible) refuse("scaling an axis of {} by {} is not supported", input, scale);
  };
  std::vector<ResizedAxis> result(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t extent = data.extent(axes[i]);
    const auto input = static_cast<float>(extent);
    const float scale =
        sizes.empty() ? scales[i] : (sizes[i] == extent ? 1 : static_cast<float>(sizes[i]) / input);
    check(input, scale);
    result[i] = {axes[i], extent, sizes.empty() ? static_cast<int64_t>(scale * input) : sizes[i],
                 scale};
    if (region.empty()) continue;
    result[i].crop_start = region[i];
    result[i].crop_end = region[axes.size() + i];
  }
  if (!sizes.empty()) {
    keep_aspect_ratio(lowering.attributes().text("keep_aspect_ratio_policy", "stretch"), result);
    for (const ResizedAxis& resized : result)
      check(static_cast<float>(resized.input), resized.scale);
  }
  std::erase_if(result, [](const ResizedAxis& resized) {
    return resized.scale == 1 && resized.crop_start == 0 && resized.crop_end == 1;
  });
  return result;
}

Operand interpolate(Lowering& lowering, const Operand& input, const ResizedAxis& resized) {
  const Operand data = lowering.packed(input, DType::Float32);
  const auto resampling =
      std::make_shared<const Resampling>(resized.resampling(lowering.attributes()));
  const AxisSplit split = split_around(data.layout, resized.axis);
  return lowering.compute({data}, with_extent(data.layout, resized.axis, resized.output),
                          [=](const KernelArguments& at, const Target& target) {
                            resample_axis(*resampling, split, at.input(), at.output(), target);
                          });
}

// Fills in what a crop took from outside the input.
Term extrapolated(const Term& x, const ResizedAxis& resized) {
  Lowering& lowering = x.lowering();
  const std::vector<bool> inside =
      transformed(resized.positions(lowering.attributes()),
                  [&](float at) { return at >= 0 && at <= static_cast<float>(resized.input - 1); });
  const Term mask(lowering, Operand::of(Tensor::from_values(inside)));
  return where(mask.along(resized.axis, x.operand().rank()), x,
               x.literal(lowering.attributes().real("extrapolation_value", 0)));
}

Operands lower_resize(Lowering& lowering) {
  const std::string mode = lowering.attributes().text("mode", "nearest");
  if (mode != "nearest" && mode != "linear" && mode != "cubic") {
    refuse("the mode \"{}\" is not supported", mode);
  }
  Operand data = lowering.input(0);
  const DType dtype = data.dtype();
  if (mode != "nearest" && element_bytes(dtype) > 1) std::ignore = lowering.float_input(0);
  std::vector<ResizedAxis> axes = resized_axes(lowering);
  // Inner axes are the slow ones, so they are done while there is least of the rest.
  std::ranges::sort(axes, {}, [](const ResizedAxis& resized) {
    return resized.scale < 1 ? resized.axis - kMaxRank : kMaxRank - resized.axis;
  });
  for (const ResizedAxis& resized : axes) {
    data = mode == "nearest" ? gather_along(lowering, data, resized.axis,
                                            resized.nearest_sources(lowering.attributes()))
                             : interpolate(lowering, data, resized);
  }
  Term result(lowering, data);
  if (result.dtype() != dtype) result = result.map(PointwiseOp::Round).cast(dtype);
  if (!crops(lowering)) return {result};
  for (const ResizedAxis& resized : axes) result = extrapolated(result, resized);
  return {result};
}

void lift_upsample(Node& node, Graph& graph, int /*opset*/) {
  attribute_to_input(node, graph, "scales", 1);
  node.inputs.resize(3, kNoValue);
  node.inputs[2] = std::exchange(node.inputs[1], kNoValue);
  node.attributes.entries["coordinate_transformation_mode"] = std::string("asymmetric");
  node.attributes.entries["nearest_mode"] = std::string(kRoundByScale);
}

void lift_resize(Node& node, Graph& graph, int opset) {
  if (opset < 11) lift_upsample(node, graph, opset);
}

}  // namespace

std::vector<Operator> resize_operators() {
  const std::vector<std::string_view> attributes{"mode",
                                                 "coordinate_transformation_mode",
                                                 "nearest_mode",
                                                 "axes",
                                                 "antialias",
                                                 "keep_aspect_ratio_policy",
                                                 "cubic_coeff_a",
                                                 "exclude_outside",
                                                 "extrapolation_value"};
  return {{"Resize", 4, attributes, lower_resize, lift_resize},
          {"Upsample", 4, attributes, lower_resize, lift_upsample}};
}

}  // namespace assay
