#include <algorithm>

#include "engine/ops/axes.h"
#include "engine/ops/gather_along.h"
#include "engine/ops/operator.h"

namespace assay {
namespace {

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

std::vector<Operator> pad_operators() { return {{"Pad", 4, {"mode"}, lower_pad, lift_pad}}; }

}  // namespace assay
