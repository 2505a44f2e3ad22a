#include "engine/ops/axes.h"
#include "engine/ops/operator.h"

namespace assay {
namespace {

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

std::vector<Operator> block_operators() {
  return {{"DepthToSpace", 1, {"blocksize", "mode"}, lower_depth_to_space},
          {"SpaceToDepth", 1, {"blocksize"}, lower_space_to_depth}};
}

}  // namespace assay
