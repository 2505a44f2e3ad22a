#include <algorithm>

#include "engine/ops/axes.h"
#include "engine/ops/operator.h"

namespace assay {
namespace {

Operands lower_reshape(Lowering& lowering) {
  const Operand& data = lowering.input(0);
  std::ignore = lowering.input(1);
  Shape shape = lowering.ints_input(1);
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 0 && !lowering.attributes().flag("allowzero")) {
      shape[axis] = data.extent(resolve_axis(axis, data.rank()));
    }
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = data.size() / std::max<int64_t>(Layout(data.dtype(), shape).size(), 1);
  }
  return {lowering.reshaped(data, shape)};
}

Operands lower_flatten(Lowering& lowering) {
  const Operand& data = lowering.input(0);
  const int64_t given = lowering.attributes().integer("axis", 1);
  const int split = given == data.rank() ? data.rank() : resolve_axis(given, data.rank());
  Shape shape{1, 1};
  for (int axis = 0; axis < data.rank(); ++axis) shape[axis < split ? 0 : 1] *= data.extent(axis);
  return {lowering.reshaped(data, shape)};
}

Operands lower_squeeze(Lowering& lowering) {
  const Operand& data = lowering.input(0);
  const std::vector<int> axes = resolve_axes(lowering.ints_input(1), data.rank());
  Shape shape;
  for (int axis = 0; axis < data.rank(); ++axis) {
    const bool dropped = axes.empty() ? data.extent(axis) == 1 : std::ranges::count(axes, axis) > 0;
    if (!dropped) shape.push_back(data.extent(axis));
  }
  return {lowering.reshaped(data, shape)};
}

Operands lower_unsqueeze(Lowering& lowering) {
  const Operand& data = lowering.input(0);
  const int added = static_cast<int>(std::min<int64_t>(lowering.input(1).size(), kMaxRank + 1));
  std::vector<int> axes = resolve_axes(lowering.ints_input(1), data.rank() + added);
  std::ranges::sort(axes);
  Shape shape = data.shape();
  for (const int axis : axes) shape.insert(shape.begin() + axis, 1);
  return {lowering.reshaped(data, shape)};
}

Operands lower_transpose(Lowering& lowering) {
  const Operand& data = lowering.input(0);
  std::vector<int> order = all_axes(data.rank());
  std::ranges::reverse(order);
  if (const auto given = lowering.attributes().find<Ints>("perm")) {
    order = resolve_axes(*given, data.rank());
  }
  return {data.transposed(order)};
}

Operands lower_expand(Lowering& lowering) {
  const Operand& data = lowering.input(0);
  return {data.broadcast_to(broadcast_shapes(data.shape(), lowering.ints_input(1)))};
}

Operands lower_identity(Lowering& lowering) { return {lowering.any_input(0)}; }

Operands lower_dropout(Lowering& lowering) {
  const bool trains = lowering.has_input(2) && lowering.ints_input(2) != Ints{0};
  if (trains && (!lowering.has_input(1) ||
                 lowering.constant_input(1).to_vector<float>() != std::vector{0.0F})) {
    refuse("dropping elements at random, as training_mode asks, is not supported");
  }
  const Operand& data = lowering.input(0);
  return {data, Operand::of(Tensor::from_scalar(true)).broadcast_to(data.shape())};
}

int64_t block_side(const Lowering& lowering) {
  const Operand& image = lowering.input(0);
  if (image.rank() != 4) refuse("its input is {}, not images", format_shape(image.shape()));
  return checked_size(lowering.attributes().require<int64_t>("blocksize"), 1, "blocksize");
}

// An image of `deep` shape, as [batch, channel, row, row in block, column, column in block].
Operand split_channels(Lowering& lowering, const Operand& deep, int64_t side) {
  const std::string mode = lowering.attributes().text("mode", "DCR");
  const Shape& shape = deep.shape();
  const int64_t channels = shape[1] / (side * side);
  if (mode == "DCR") {
    return lowering.reshaped(deep, {shape[0], side, side, channels, shape[2], shape[3]})
        .transposed({0, 3, 4, 1, 5, 2});
  }
  if (mode != "CRD") refuse("the mode \"{}\" is not supported", mode);
  return lowering.reshaped(deep, {shape[0], channels, side, side, shape[2], shape[3]})
      .transposed({0, 1, 4, 2, 5, 3});
}

Operands lower_depth_to_space(Lowering& lowering) {
  const int64_t side = block_side(lowering);
  const Operand blocks = split_channels(lowering, lowering.input(0), side);
  const Shape& shape = blocks.shape();
  const Operand wide = lowering.allocate(Layout::channels_last(
      blocks.dtype(), {shape[0], shape[1], shape[2] * side, shape[4] * side}));
  // Splitting axes never copies, so this is a view.
  lowering.copy(blocks, lowering.reshaped(wide, shape));
  return {wide};
}

Operands lower_space_to_depth(Lowering& lowering) {
  const int64_t side = block_side(lowering);
  const Operand& wide = lowering.input(0);
  const Shape& shape = wide.shape();
  const Operand blocks =
      lowering.reshaped(wide, {shape[0], shape[1], shape[2] / side, side, shape[3] / side, side});
  const Operand deep = lowering.allocate(Layout::channels_last(
      wide.dtype(), {shape[0], shape[1] * side * side, shape[2] / side, shape[3] / side}));
  lowering.copy(blocks, split_channels(lowering, deep, side));
  return {deep};
}

}  // namespace

std::vector<Operator> reshape_operators() {
  return {{"Reshape", 2, {"allowzero"}, lower_reshape},
          {"Flatten", 1, {"axis"}, lower_flatten},
          {"Squeeze", 2, {}, lower_squeeze, lift_attribute("axes", 1)},
          {"Unsqueeze", 2, {}, lower_unsqueeze, lift_attribute("axes", 1)},
          {"Transpose", 1, {"perm"}, lower_transpose},
          {"Expand", 2, {}, lower_expand},
          {"Identity", 1, {}, lower_identity},
          {"Dropout", 3, {"seed"}, lower_dropout, lift_attribute("ratio", 1)},
          {"DepthToSpace", 1, {"blocksize", "mode"}, lower_depth_to_space},
          {"SpaceToDepth", 1, {"blocksize", "mode"}, lower_space_to_depth}};
}

}  // namespace assay
