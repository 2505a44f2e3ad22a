#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/ops/axes.h"
#include "engine/ops/gather_along.h"
#include "engine/ops/operator.h"
#include "engine/ops/resized_axis.h"
#include "engine/ops/term.h"

namespace assay {
namespace {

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
  std::vector<bool> inside;
  inside.reserve(resized.output);
  for (const float position : resized.positions(lowering.attributes())) {
    inside.push_back(position >= 0 && position <= static_cast<float>(resized.input - 1));
  }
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
