#include "engine/quantize/regions.h"

#include <algorithm>
#include <array>

namespace assay {
namespace {

// The settings that runtimes' integer kernels are known to follow.
bool has_plain_settings(const Graph& graph, const Node& node) {
  const Attributes& given = node.attributes;
  if (node.op == "MaxPool") return node.outputs.size() < 2 || node.outputs[1] == kNoValue;
  if (node.op == "AveragePool") {
    // OpenVINO counts padding as the lowest quantised value, and not as 0.
    const Ints pads = given.find<Ints>("pads").value_or(Ints{});
    const bool counts_padding =
        given.flag("count_include_pad") && std::ranges::count(pads, 0) < std::ssize(pads);
    return !counts_padding && !given.flag("ceil_mode") && !given.entries.contains("dilations") &&
           given.text("auto_pad", "NOTSET") == "NOTSET";
  }
  if (node.op == "Resize") {
    return given.text("mode", "nearest") == "nearest" && !given.entries.contains("axes") &&
           given.text("coordinate_transformation_mode", "") != "tf_crop_and_resize";
  }
  return node.op != "Clip" ||
         std::ranges::all_of(std::span(node.inputs).subspan(1), [&](ValueId bound) {
           return bound == kNoValue || graph.constant(bound) != nullptr;
         });
}

}  // namespace

std::span<const ValueId> data_inputs(const Node& node) {
  const bool takes_all = node.is_one_of({"Add", "Mul", "Concat", "MatMul"});
  return std::span(node.inputs)
      .first(takes_all ? node.inputs.size() : std::min<size_t>(node.inputs.size(), 1));
}

bool only_picks_elements(const Node& node) {
  static constexpr auto kOperators = std::to_array<std::string_view>(
      {"DepthToSpace", "Flatten", "Gather", "Identity", "MaxPool", "Relu", "Reshape", "Resize",
       "Slice", "Split", "Squeeze", "Transpose", "Unsqueeze"});
  return std::ranges::count(kOperators, node.op) > 0;
}

std::set<NodeId> find_region_nodes(const Graph& graph, std::span<const std::string_view> operators,
                                   std::set<ValueId> sources, std::set<ValueId> sinks,
                                   const std::set<NodeId>& kept_out) {
  std::vector<const Node*> reached;
  for_each_node(graph.nodes, [&](const Node& node) {
    const std::span<const ValueId> data = data_inputs(node);
    const auto varies = [&](ValueId value) {
      return value != kNoValue && graph.constant(value) == nullptr;
    };
    if (std::ranges::count(operators, node.op) == 0 || kept_out.contains(node.id) ||
        node.is_quantized_by_file || node.foreign || !std::ranges::all_of(data, varies) ||
        std::ranges::none_of(data, [&](ValueId value) { return sources.contains(value); }) ||
        !has_plain_settings(graph, node)) {
      return;
    }
    reached.push_back(&node);
    sources.insert(node.outputs.begin(), node.outputs.end());
  });
  std::set<NodeId> joined;
  for (auto next = reached.rbegin(); next != reached.rend(); ++next) {
    const Node& node = **next;
    if (std::ranges::none_of(node.outputs, [&](ValueId value) { return sinks.contains(value); }))
      continue;
    joined.insert(node.id);
    const std::span<const ValueId> data = data_inputs(node);
    sinks.insert(data.begin(), data.end());
  }
  return joined;
}

}  // namespace assay
