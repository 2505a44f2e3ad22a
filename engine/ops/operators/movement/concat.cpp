#include "engine/ops/axes.h"
#include "engine/ops/operator.h"

namespace assay {
namespace {

Operands lower_concat(Lowering& lowering) {
  const Operand& first = lowering.input(0);
  const int axis = resolve_axis(lowering.attributes().require<int64_t>("axis"), first.rank());
  const Operand* largest = &first;
  int64_t total = 0;
  for (size_t i = 0; i < lowering.input_count(); ++i) {
    const Operand& part = lowering.input(i);
    Shape expected = first.shape();
    if (part.rank() == first.rank()) expected[axis] = part.extent(axis);
    if (part.shape() != expected || part.dtype() != first.dtype()) {
      refuse("{} and {} cannot be joined along axis {}", format_layout(first.layout),
             format_layout(part.layout), axis);
    }
    total += part.extent(axis);
    if (part.size() > largest->size()) largest = &part;
  }
  const Operand result = lowering.allocate(with_extent(largest->layout, axis, total));
  int64_t start = 0;
  for (size_t i = 0; i < lowering.input_count(); ++i) {
    const Operand& part = lowering.input(i);
    lowering.copy(part, result.sliced(axis, start, part.extent(axis)));
    start += part.extent(axis);
  }
  return {result};
}

Operands lower_tile(Lowering& lowering) {
  Operand result = lowering.input(0);
  const Ints repeats = lowering.ints_input(1);
  if (std::ssize(repeats) != result.rank()) refuse("it needs one repeat for each axis");
  for (int axis = 0; axis < result.rank(); ++axis) {
    // A new axis of stride 0, merged with the old one.
    Shape split = result.shape();
    split.insert(split.begin() + axis, 1);
    const Operand single = lowering.reshaped(result, split);
    split[axis] = repeats[axis];
    const Operand repeated = single.broadcast_to(split);
    Shape merged = result.shape();
    merged[axis] *= repeats[axis];
    result = lowering.reshaped(repeated, merged);
  }
  return {result};
}

}  // namespace

std::vector<Operator> concat_operators() {
  return {{"Concat", kAnyInputs, {"axis"}, lower_concat}, {"Tile", 2, {}, lower_tile}};
}

}  // namespace assay
