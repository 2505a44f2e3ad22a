#include <algorithm>

#include "assay/core/aligned_buffer.h"
#include "engine/ops/axes.h"
#include "engine/ops/gather_along.h"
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
  const int axis = lowering.axis_attribute(0);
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

// The element that stands at `position`, which may be outside the axis.
int64_t padded_source(const std::string& mode, int64_t position, int64_t extent) {
  if (mode == "edge") return std::clamp<int64_t>(position, 0, extent - 1);
  const int64_t period = mode == "wrap" ? extent : std::max<int64_t>(2 * extent - 2, 1);
  const int64_t phase = (position % period + period) % period;
  return phase < extent ? phase : period - phase;
}

Operand pad_axis(Lowering& lowering, const std::string& mode, const Operand& data, int axis,
                 int64_t before, int64_t after) {
  const int64_t extent = data.extent(axis);
  const Layout layout = with_extent(data.layout, axis, before + extent + after);
  if (mode != "constant") {
    if (extent == 0) refuse("an empty axis cannot be padded in {} mode", mode);
    if (layout.extent(axis) > kMaxMaterializedElements)
      refuse("padding an axis to {} is not supported", layout.extent(axis));
    Ints sources(layout.extent(axis));
    for (int64_t i = 0; i < std::ssize(sources); ++i) {
      sources[i] = padded_source(mode, i - before, extent);
    }
    return gather_along(lowering, data, axis, sources);
  }
  const Operand filler = lowering.has_input(2) && lowering.input(2).size() > 0
                             ? lowering.reshaped(lowering.input(2), {})
                             : Operand::of(Tensor::zeros(data.dtype(), {}));
  Operand result = lowering.allocate(layout);
  lowering.copy(filler, result.sliced(axis, 0, before));
  lowering.copy(data, result.sliced(axis, before, extent));
  lowering.copy(filler, result.sliced(axis, before + extent, after));
  return result;
}

Operands lower_pad(Lowering& lowering) {
  const std::string mode = lowering.attributes().text("mode", "constant");
  if (mode != "constant" && mode != "reflect" && mode != "edge" && mode != "wrap") {
    refuse("the mode \"{}\" is not supported", mode);
  }
  Operand result = lowering.input(0);
  const Ints pads = lowering.ints_input(1);
  const std::vector<int> axes = lowering.has_input(3)
                                    ? resolve_axes(lowering.ints_input(3), result.rank())
                                    : all_axes(result.rank());
  if (pads.size() != 2 * axes.size())
    refuse("it has {} pads for {} axes", pads.size(), axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t before = checked_size(pads[i], INT32_MIN, "a pad");
    const int64_t after = checked_size(pads[axes.size() + i], INT32_MIN, "a pad");
    // Negative pads crop, which may reach into the padding on the other side.
    const int64_t extent = result.extent(axes[i]);
    const int64_t total = before + extent + after;
    if (total < 0) refuse("pads of {} and {} crop more than an axis of {}", before, after, extent);
    const int64_t start = std::clamp<int64_t>(-before, 0, extent);
    const int64_t kept = std::clamp(extent + after, start, extent) - start;
    result = result.sliced(axes[i], start, kept);
    if (kept == total) continue;
    const int64_t leading = std::clamp<int64_t>(before, 0, total);
    result = pad_axis(lowering, mode, result, axes[i], leading, total - leading - kept);
  }
  return {result};
}

void lift_pad(Node& node, Graph& graph, int /*opset*/) {
  attribute_to_input(node, graph, "pads", 1);
  attribute_to_input(node, graph, "value", 2);
}

}  // namespace

std::vector<Operator> part_operators() {
  return {{"Slice", 5, {}, lower_slice, lift_slice},
          {"Split", 2, {"axis", "num_outputs"}, lower_split, lift_attribute("split", 1)},
          {"Concat", kAnyInputs, {"axis"}, lower_concat},
          {"Tile", 2, {}, lower_tile},
          {"Pad", 4, {"mode"}, lower_pad, lift_pad}};
}

}  // namespace assay
