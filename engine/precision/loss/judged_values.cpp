#include "assay/precision/loss/judged_values.h"

#include <algorithm>

#include "assay/graph/graph_summary.h"
#include "assay/ops/element_code.h"

namespace assay {
namespace {

bool only_rearranges(const Node& node) {
  static constexpr std::array<std::string_view, 6> kOps{"Reshape",   "Flatten",  "Squeeze",
                                                        "Unsqueeze", "Identity", "Transpose"};
  const int64_t type = node.op == "Cast" ? node.attributes.integer("to", 0) : 0;
  return std::ranges::count(kOps, node.op) > 0 || type == kOnnxFloat16 ||
         type == onnx_code(DType::Float32);
}

// Notes, for each value that is put together by Concat, the values that stand for its parts.
void find_parts(const std::vector<Node>& nodes, std::vector<std::vector<ValueId>>& parts) {
  for (const Node& node : nodes) {
    for (const Subgraph& branch : node.subgraphs) find_parts(branch.nodes, parts);
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      if (node.outputs[index] == kNoValue) continue;
      std::vector<ValueId> sources;
      if (node.op == "Concat" || only_rearranges(node)) sources = node.inputs;
      if (only_rearranges(node)) sources.resize(1, kNoValue);
      for (const Subgraph& branch : node.subgraphs) sources.push_back(branch.outputs[index]);
      std::erase(sources, kNoValue);
      const auto has_parts = [&](ValueId source) { return !parts[source].empty(); };
      if (node.op == "Concat" || std::ranges::any_of(sources, has_parts)) {
        parts[node.outputs[index]] = std::move(sources);
      }
    }
  }
}

// Such as 0, 2, 3, 1.
bool moves_channels_last(const Ints& order) {
  return order.size() >= 4 && order.front() == 0 && order.back() == 1 &&
         std::is_sorted(order.begin(), order.end() - 1);
}

// What a node's outputs are, if it keeps the items of a selection apart and in their order.
std::optional<Selected> selection_through(const Node& node,
                                          const std::map<ValueId, Selected>& selected) {
  const auto source = std::ranges::find_if(
      node.inputs, [&](ValueId input) { return input != kNoValue && selected.contains(input); });
  if (source == node.inputs.end()) return std::nullopt;
  const Selected& from = selected.at(*source);
  const auto is_any = [&](std::initializer_list<std::string_view> ops) {
    return std::ranges::count(ops, node.op) > 0;
  };
  if (is_any({"Identity", "Cast", "Add", "Sub", "Mul", "Div", "Mod", "Min", "Max", "Clip",
              "Sigmoid"})) {
    return from;
  }
  if (node.op.starts_with("Gather") && source != node.inputs.begin()) return Selected{};
  if (node.op.starts_with("Gather") ||
      is_any({"Squeeze", "Unsqueeze", "Slice", "Split", "Concat", "Expand", "Tile"}) ||
      (from.are_indices && is_any({"Reshape", "Flatten", "Transpose"}))) {
    return Selected{.are_indices = from.are_indices};
  }
  return std::nullopt;
}

}  // namespace

std::vector<ValueId> judged_parts(const Graph& graph) { return judged_parts(graph, graph.outputs); }

std::vector<ValueId> judged_parts(const Graph& graph, std::span<const ValueId> outputs) {
  std::vector<std::vector<ValueId>> parts(graph.values.size());
  find_parts(graph.nodes, parts);
  std::vector<ValueId> judged;
  std::vector<bool> seen(graph.values.size());
  std::vector<ValueId> pending(outputs.rbegin(), outputs.rend());
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (seen[value]) continue;
    seen[value] = true;
    if (parts[value].empty()) judged.push_back(value);
    pending.insert(pending.end(), parts[value].rbegin(), parts[value].rend());
  }
  return judged;
}

std::set<NodeId> assembling_nodes(const Graph& graph) {
  std::vector<std::vector<ValueId>> parts(graph.values.size());
  find_parts(graph.nodes, parts);
  std::set<ValueId> assembled;
  for (std::vector<ValueId> pending = graph.outputs; !pending.empty();) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (!parts[value].empty() && assembled.insert(value).second)
      pending.insert(pending.end(), parts[value].begin(), parts[value].end());
  }
  std::set<NodeId> nodes;
  for_each_node(graph.nodes, [&](const Node& node, const Node* /*parent*/) {
    if (!node.outputs.empty() && assembled.contains(node.outputs[0])) nodes.insert(node.id);
  });
  return nodes;
}

std::vector<bool> values_after_layers(const Graph& graph) {
  std::vector<bool> after(graph.values.size());
  for_each_node(graph.nodes, [&](const Node& node, const Node* /*parent*/) {
    const bool reads_values = node.op != "Shape" && node.op != "Size";
    const bool is_after = is_layer_op(node.op) || !node.subgraphs.empty() ||
                          (reads_values && std::ranges::any_of(node.reads(), [&](ValueId value) {
                             return after[value];
                           }));
    for (const ValueId value : node.outputs) {
      if (value != kNoValue) after[value] = is_after;
    }
  });
  return after;
}

ValueId with_channels_first(const Graph& graph, ValueId scores) {
  const std::vector<int> producers = graph.producers();
  std::vector<int64_t> softmax_axes;
  for (ValueId value = scores; producers[value] >= 0;) {
    const Node& node = graph.nodes[producers[value]];
    if (node.op == "Transpose") {
      const Ints order = node.attributes.find<Ints>("perm").value_or(Ints{});
      const auto is_last = [&](int64_t axis) {
        return axis == -1 || axis + 1 == std::ssize(order);
      };
      return moves_channels_last(order) && std::ranges::all_of(softmax_axes, is_last)
                 ? node.inputs[0]
                 : scores;
    }
    // These keep the order of a pixel's classes.
    if (node.op.ends_with("Softmax")) {
      softmax_axes.push_back(node.attributes.integer("axis", -1));
    } else if (node.op != "Sigmoid" && node.op != "Identity") {
      break;
    }
    value = node.inputs[0];
  }
  return scores;
}

std::vector<ValueId> judged_values(const Graph& graph, std::span<const ValueId> outputs,
                                   LossMetric metric) {
  if (is_relative_error(metric)) return judged_parts(graph, outputs);
  std::vector<ValueId> values(outputs.begin(), outputs.end());
  if (!counts_answers(metric)) return values;
  // Labels speak of the first output.
  if (metric == LossMetric::Accuracy) {
    std::erase_if(values, [&](ValueId value) { return value != graph.outputs.front(); });
  }
  for (ValueId& value : values) value = with_channels_first(graph, value);
  return values;
}

std::map<ValueId, Selected> selected_values(const Graph& graph) {
  std::map<ValueId, Selected> selected;
  for_each_node(graph.nodes, [&](const Node& node, const Node* /*parent*/) {
    if (node.op == "TopK" && node.outputs.size() > 1) {
      // The first of one has no order to differ in.
      const Tensor* count = graph.constant(node.input(1));
      if (count != nullptr && count->to_vector<int64_t>() == Ints{1}) return;
      selected[node.outputs[1]] = {.are_indices = true,
                                   .axis = node.attributes.integer("axis", -1)};
    } else if (node.op == "NonMaxSuppression" || node.op == "NonZero") {
      selected[node.outputs[0]] = {.are_indices = true, .is_by_column = node.op == "NonZero"};
    } else if (const std::optional<Selected> passed = selection_through(node, selected)) {
      for (const ValueId output : node.outputs) selected[output] = *passed;
    }
  });
  return selected;
}

}  // namespace assay
