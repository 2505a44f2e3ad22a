#include <algorithm>
#include <cmath>
#include <utility>

#include "assay/ops/axes.h"
#include "assay/ops/gather_along.h"
#include "assay/ops/operator.h"

namespace assay {
namespace {

// Before opset 11, nearest rounds down when enlarging and up when shrinking.
constexpr const char* kRoundByScale = "floor_or_ceil_by_scale";

struct ResizedAxis {
  int axis;
  int64_t input;
  int64_t output;
  float scale;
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
  refuse("the coordinate_transformation_mode \"{}\" is not supported", transform);
}

float round_position(const std::string& rounding, float position, float scale) {
  if (rounding == "round_prefer_floor") return std::ceil(position - 0.5F);
  if (rounding == "round_prefer_ceil") return std::floor(position + 0.5F);
  if (rounding == "floor" || (rounding == kRoundByScale && scale >= 1)) return std::floor(position);
  if (rounding == "ceil" || rounding == kRoundByScale) return std::ceil(position);
  refuse("the nearest_mode \"{}\" is not supported", rounding);
}

Operand resize_axis(Lowering& lowering, const Operand& data, const ResizedAxis& resized) {
  const Attributes& attributes = lowering.attributes();
  const std::string transform = attributes.text("coordinate_transformation_mode", "half_pixel");
  const std::string rounding = attributes.text("nearest_mode", "round_prefer_floor");
  const bool nearest = attributes.text("mode", "nearest") == "nearest";
  const int64_t last = resized.input - 1;
  Ints below;
  Ints above;
  std::vector<float> fractions;
  for (int64_t index = 0; index < resized.output; ++index) {
    float position = source_position(transform, resized, index);
    if (nearest) position = round_position(rounding, position, resized.scale);
    position = std::clamp(position, 0.0F, static_cast<float>(last));
    below.push_back(std::min(static_cast<int64_t>(position), last));
    above.push_back(std::min(static_cast<int64_t>(std::ceil(position)), last));
    fractions.push_back(position - std::floor(position));
  }
  Operand low = gather_along(lowering, data, resized.axis, below);
  if (nearest) return low;
  Shape along_axis(data.rank(), 1);
  along_axis[resized.axis] = resized.output;
  // low + (high - low) * fraction
  return lowering.pointwise(
      {{PointwiseOp::Sub, 1, 0}, {PointwiseOp::Mul, 3, 2}, {PointwiseOp::Add, 0, 4}},
      {low, gather_along(lowering, data, resized.axis, above),
       Operand::of(Tensor::from_values(fractions).reshape(along_axis))});
}

std::vector<ResizedAxis> resized_axes(Lowering& lowering, const Operand& data) {
  const auto named = lowering.attributes().find<Ints>("axes");
  const std::vector<int> axes = named ? resolve_axes(*named, data.rank()) : all_axes(data.rank());
  const Ints sizes = lowering.ints_input(3);
  const auto scales =
      sizes.empty() ? lowering.constant_input(2).to_vector<float>() : std::vector<float>();
  if (sizes.size() + scales.size() != axes.size()) refuse("it needs a scale or size for each axis");
  std::vector<ResizedAxis> result;
  for (size_t i = 0; i < axes.size(); ++i) {
    const auto input = static_cast<float>(data.extent(axes[i]));
    const float scale = sizes.empty() ? scales[i] : static_cast<float>(sizes[i]) / input;
    const bool sensible =
        scale > 0 && input > 0 && scale * input < static_cast<float>(kMaxConjuredElements);
    if (!sensible) refuse("scaling an axis of {} by {} is not supported", input, scale);
    const int64_t output = sizes.empty() ? static_cast<int64_t>(scale * input) : sizes[i];
    if (scale != 1) result.push_back({axes[i], data.extent(axes[i]), output, scale});
  }
  return result;
}

Operands lower_resize(Lowering& lowering) {
  const Attributes& attributes = lowering.attributes();
  const std::string mode = attributes.text("mode", "nearest");
  if (mode != "nearest" && mode != "linear") refuse("the mode \"{}\" is not supported", mode);
  if (attributes.flag("antialias")) refuse("antialias is not supported");
  if (attributes.text("keep_aspect_ratio_policy", "stretch") != "stretch") {
    refuse("keep_aspect_ratio_policy is not supported");
  }
  if (attributes.text("coordinate_transformation_mode", "") == "tf_crop_and_resize") {
    refuse("tf_crop_and_resize is not supported");
  }
  Operand result = mode == "linear" ? lowering.float_input(0) : lowering.input(0);
  std::vector<ResizedAxis> axes = resized_axes(lowering, result);
  // Inner axes first, while there are fewest of their short slices to copy.
  std::ranges::reverse(axes);
  for (const ResizedAxis& resized : axes) result = resize_axis(lowering, result, resized);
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
  // The last three bear only on modes that are refused.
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
