#include "engine/quantize/weight_sources.h"

#include "assay/graph/graph_summary.h"

namespace assay {

std::map<NodeId, WeightSource> find_weight_sources(const Graph& file) {
  // For a value that is another in a new shape or type, the first of that chain.
  std::map<ValueId, ValueId> roots;
  const auto root_of = [&](ValueId value) { return roots.contains(value) ? roots[value] : value; };
  std::vector<bool> is_dequantized(file.values.size());
  std::map<ValueId, NodeId> first_readers;
  std::map<NodeId, WeightSource> sources;
  for_each_node(file.nodes, [&](const Node& node, const Node* /*parent*/) {
    if (node.outputs.empty() || node.outputs[0] == kNoValue) return;
    if (node.op == "DequantizeLinear") is_dequantized[node.outputs[0]] = true;
    if (only_restates_weights(node.op)) {
      roots[node.outputs[0]] = root_of(node.input(0));
    }
    const ValueId weights = root_of(node.input(1));
    if (!is_layer_op(node.op) || weights == kNoValue) return;
    WeightSource& source = sources[node.id];
    if (is_dequantized[weights]) source.obstacle = "the model has quantised it already";
    for (const ValueId value : {weights, root_of(node.input(2))}) {
      if (value == kNoValue || !file.values[value].is_default) continue;
      source.obstacle = fmt::format("\"{}\" is an input, for which a caller may give other values",
                                    file.values[value].name);
    }
    if (const auto [first, is_new] = first_readers.emplace(weights, node.id); !is_new) {
      source.shared_with = sources[first->second].shared_with = first->second;
    }
  });
  return sources;
}

}  // namespace assay
