#include <unordered_map>

#include "assay/rewrites/rewrites.h"

namespace assay {
namespace {

// Replaces each value that the nodes mention, in their subgraphs too, by `new_id(value)`.
template <class Renumber>
void renumber_values(std::vector<Node>& nodes, const Renumber& new_id) {
  const auto renumber = [&](std::vector<ValueId>& values) {
    for (ValueId& value : values) value = value == kNoValue ? kNoValue : new_id(value);
  };
  for_each_node(nodes, [&](Node& node, const Node* /*parent*/) {
    renumber(node.inputs);
    renumber(node.outputs);
    renumber(node.captures);
    for (Subgraph& subgraph : node.subgraphs) renumber(subgraph.outputs);
  });
}

// `is_output` marks the outputs of `outer`, which may lie inside the branch.
void rewrite_branch(Graph& outer, const std::vector<bool>& is_output, Subgraph& branch,
                    const std::function<void(Graph&)>& rewrite) {
  Graph body;
  std::vector<ValueId> outer_ids;
  std::unordered_map<ValueId, ValueId> inner_ids;
  const auto inner_id = [&](ValueId value) {
    const auto [entry, is_new] = inner_ids.emplace(value, outer_ids.size());
    if (is_new) {
      outer_ids.push_back(value);
      body.values.push_back(outer.values[value]);
      if (is_output[value]) body.outputs.push_back(entry->second);
    }
    return entry->second;
  };
  body.nodes = std::move(branch.nodes);
  renumber_values(body.nodes, inner_id);
  for (const ValueId value : branch.outputs) {
    if (value != kNoValue) body.outputs.push_back(inner_id(value));
  }
  const std::vector<bool> made = values_made_in(body);
  for (ValueId value = 0; value < std::ssize(made); ++value) {
    if (!made[value] && body.constant(value) == nullptr) body.inputs.push_back({value});
  }

  rewrite_each_body(body, rewrite);

  for (size_t value = 0; value < body.values.size(); ++value) {
    if (value >= made.size()) {
      outer_ids.push_back(outer.add_value({}));
    } else if (!made[value]) {
      continue;
    }
    outer.values[outer_ids[value]] = std::move(body.values[value]);
  }
  renumber_values(body.nodes, [&](ValueId value) { return outer_ids[value]; });
  branch.nodes = std::move(body.nodes);
}

}  // namespace

std::vector<bool> values_made_in(const Graph& graph) {
  std::vector<bool> made(graph.values.size());
  for_each_node(graph.nodes, [&](const Node& node, const Node* /*parent*/) {
    for (const ValueId value : node.outputs) {
      if (value != kNoValue) made[value] = true;
    }
  });
  return made;
}

void rewrite_each_body(Graph& graph, const std::function<void(Graph&)>& rewrite) {
  rewrite(graph);
  std::vector<bool> is_output(graph.values.size());
  for (const ValueId value : graph.outputs) is_output[value] = true;
  for (Node& node : graph.nodes) {
    if (!node.problem.empty()) continue;
    for (Subgraph& branch : node.subgraphs) rewrite_branch(graph, is_output, branch, rewrite);
  }
}

}  // namespace assay
