#include <algorithm>

#include "assay/core/aligned_buffer.h"
#include "engine/ops/axes.h"
#include "engine/ops/operator.h"

namespace assay {
namespace {

Operand slice_axis(const Operand& data, int axis, int64_t start, int64_t end, int64_t step) {
  if (step == 0) refuse("a step is 0");
  const int64_t extent = data.extent(axis);
  if (extent == 0) return data;
  const auto clamped = [&](int64_t index, int64_t low, int64_t high) {
    return std::clamp(index < 0 ? index + extent : index, low, high);
  };
  step = std::clamp(step, -extent, extent);
  start = clamped(start, 0, step > 0 ? extent : extent - 1);
  end = step > 0 ? clamped(end, 0, extent) : clamped(end, -1, extent - 1);
  const int64_t distance = std::max<int64_t>(step > 0 ? end - start : start - end, 0);
  return data.sliced(axis, start, ceil_div(distance, std::abs(step)), step);
}

Operands lower_slice(Lowering& lowering) {
  Operand result = lowering.input(0);
  const Ints starts = lowering.constant_input(1).to_vector<int64_t>();
  const Ints ends = lowering.ints_input(2);
  const size_t count = starts.size();
  const std::vector<int> axes = lowering.has_input(3)
                                    ? resolve_axes(lowering.ints_input(3), result.rank())
                                    : all_axes(std::min<int>(result.rank(), count));
  const Ints steps = lowering.has_input(4) ? lowering.ints_input(4) : Ints(count, 1);
  if (ends.size() != count || axes.size() != count || steps.size() != count) {
    refuse("starts, ends, axes and steps differ in length");
  }
  for (size_t i = 0; i < count; ++i) {
    result = slice_axis(result, axes[i], starts[i], ends[i], steps[i]);
  }
  return {result};
}

void lift_slice(Node& node, Graph& graph, int /*opset*/) {
  attribute_to_input(node, graph, "starts", 1);
  attribute_to_input(node, graph, "ends", 2);
  attribute_to_input(node, graph, "axes", 3);
}

Operands lower_split(Lowering& lowering) {
  const Operand& data = lowering.input(0);
  const int axis = resolve_axis(lowering.attributes().integer("axis", 0), data.rank());
  const int64_t extent = data.extent(axis);
  const int64_t parts = std::ssize(lowering.node().outputs);
  Ints sizes = lowering.ints_input(1);
  if (sizes.empty() && parts > 0) {
    sizes.assign(parts, ceil_div(extent, parts));
    sizes.back() = extent - sizes[0] * (parts - 1);
  }
  if (std::ssize(sizes) != parts || lowering.attributes().integer("num_outputs", parts) != parts) {
    refuse("the number of parts is not that of its {} outputs", parts);
  }
  Operands outputs;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    outputs.push_back(data.sliced(axis, start, size));
    start += size;
  }
  if (start != extent) refuse("the parts add up to {}, not {}", start, extent);
  return outputs;
}

}  // namespace

std::vector<Operator> slice_operators() {
  return {{"Slice", 5, {}, lower_slice, lift_slice},
          {"Split", 2, {"axis", "num_outputs"}, lower_split, lift_attribute("split", 1)}};
}

}  // namespace assay
