#include "assay/rewrites/rewrites.h"

#include <algorithm>

#include "assay/ops/program_builder.h"

namespace assay {

void fold_constants(Graph& graph) {
  // With no inputs added, the builder knows only what follows from constants.
  ProgramBuilder builder(graph);
  std::erase_if(graph.nodes, [&](const Node& node) {
    if (!builder.knows_inputs_of(node)) return false;
    try {
      builder.lower(node);
    } catch (const InputError&) {
      return false;
    }
    const auto is_runtime = [&](ValueId value) {
      return value != kNoValue && !builder.operand(value)->is_constant();
    };
    if (std::ranges::any_of(node.outputs, is_runtime)) return false;
    for (const ValueId value : node.outputs) {
      if (value != kNoValue) graph.values[value].constant = builder.operand(value)->constant();
    }
    return true;
  });
}

void remove_unused(Graph& graph) {
  std::vector<bool> needed(graph.values.size());
  std::vector<bool> given(graph.values.size());
  for (const ValueId value : graph.outputs) needed[value] = true;
  for (const GraphInput& input : graph.inputs) given[input.value] = true;
  std::vector<Node> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    for (ValueId& value : node->outputs) {
      if (value != kNoValue && (!needed[value] || given[value])) value = kNoValue;
    }
    if (std::ranges::count(node->outputs, kNoValue) == std::ssize(node->outputs)) continue;
    for (const ValueId value : node->reads()) needed[value] = true;
    for (const Subgraph& subgraph : node->subgraphs) {
      for (const ValueId value : subgraph.outputs) needed[value] = true;
      for_each_node(subgraph.nodes, [&](const Node& inner, const Node* /*parent*/) {
        for (const ValueId value : inner.reads()) needed[value] = true;
      });
    }
    kept.push_back(std::move(*node));
  }
  graph.nodes.assign(std::move_iterator(kept.rbegin()), std::move_iterator(kept.rend()));
  for (size_t value = 0; value < needed.size(); ++value) {
    if (!needed[value]) graph.values[value].constant.reset();
  }
}

Graph simplified(Graph graph) {
  remove_unused(graph);
  fold_constants(graph);
  fuse_into_layers(graph);
  remove_unused(graph);
  return graph;
}

void apply_plan(Graph& graph, const Plan& plan) {
  if (!plan.model_hash.empty() && plan.model_hash != graph.hash) {
    refuse("the plan was made for another model");
  }
  for (Node& node : graph.nodes) {
    if (const auto entry = plan.nodes.find(node.id); entry != plan.nodes.end()) {
      node.plan = entry->second;
    }
  }
}

Graph cut(Graph graph, std::vector<ValueId> outputs, const std::vector<GraphInput>& starts) {
  graph.outputs = std::move(outputs);
  graph.inputs.insert(graph.inputs.end(), starts.begin(), starts.end());
  for (const GraphInput& start : starts) graph.values[start.value].constant.reset();
  remove_unused(graph);
  const std::vector<int> uses = graph.use_counts();
  const std::vector<int> producers = graph.producers();
  std::vector<bool> given(graph.values.size());
  for (const GraphInput& input : graph.inputs) given[input.value] = true;
  for (const ValueId value : graph.outputs) {
    if (!given[value] && producers[value] < 0 && graph.constant(value) == nullptr) {
      refuse("\"{}\" has been fused away: cut the graph before it is simplified",
             graph.values[value].name);
    }
  }
  if (!starts.empty()) {
    std::erase_if(graph.inputs, [&](const GraphInput& input) { return uses[input.value] == 0; });
  }
  return graph;
}

}  // namespace assay
