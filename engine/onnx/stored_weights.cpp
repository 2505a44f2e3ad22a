#include <set>

#include "assay/onnx/import.h"
#include "engine/ops/operator.h"

namespace assay {
namespace {

// Importing turns some attributes of older operators into constant inputs named "NODE:attribute".
bool was_an_attribute(const Value& input, const Node& node) {
  return input.name.starts_with(node.name + ':') && input.name.back() >= 'a';
}

Value constant_node_value(const Node& node, const std::string& name) {
  if (!node.problem.empty()) return {name, std::nullopt, node.problem};
  if (node.attributes.entries.size() != 1) return {name, std::nullopt, "it has no single value"};
  return located_at(node.label(), [&] {
    return Value{name, attribute_as_tensor(node.attributes.entries.begin()->second)};
  });
}

}  // namespace

std::vector<Value> stored_weights(const Graph& graph) {
  std::set<ValueId> not_stored;
  for (const GraphInput& input : graph.inputs) not_stored.insert(input.value);
  std::vector<Value> of_nodes;
  for_each_node(graph.nodes, [&](const Node& node, const Node* /*parent*/) {
    for (const ValueId input : node.inputs) {
      if (input != kNoValue && was_an_attribute(graph.values[input], node))
        not_stored.insert(input);
    }
    if (node.op == "Constant" && !node.outputs.empty() && node.outputs[0] != kNoValue) {
      of_nodes.push_back(constant_node_value(node, graph.values[node.outputs[0]].name));
    }
  });

  std::vector<Value> weights;
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    const Value& value = graph.values[id];
    if ((value.constant || !value.problem.empty()) && !not_stored.contains(id)) {
      weights.push_back(value);
    }
  }
  weights.insert(weights.end(), of_nodes.begin(), of_nodes.end());
  return weights;
}

}  // namespace assay
