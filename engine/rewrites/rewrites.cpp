#include "assay/rewrites/rewrites.h"

#include <algorithm>

#include "engine/ops/program_builder.h"

namespace assay {
namespace {

// Goes backwards, marking what the nodes that stay read.
void keep_needed_nodes(std::vector<Node>& nodes, std::vector<bool>& needed,
                       const std::vector<bool>& given) {
  std::vector<Node> kept;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    for (ValueId& value : node->outputs) {
      if (value != kNoValue && (!needed[value] || given[value])) value = kNoValue;
    }
    bool stays = std::ranges::count(node->outputs, kNoValue) != std::ssize(node->outputs);
    for (Subgraph& subgraph : node->subgraphs) {
      for (size_t index = 0; index < subgraph.outputs.size(); ++index) {
        ValueId& value = subgraph.outputs[index];
        if (node->problem.empty() && node->outputs[index] == kNoValue) value = kNoValue;
        if (value != kNoValue) needed[value] = true;
      }
      keep_needed_nodes(subgraph.nodes, needed, given);
      stays = stays || !subgraph.nodes.empty();
    }
    if (!stays) continue;
    std::erase_if(node->captures, [&](ValueId value) { return !needed[value]; });
    for (const ValueId value : node->reads()) needed[value] = true;
    kept.push_back(std::move(*node));
  }
  nodes.assign(std::move_iterator(kept.rbegin()), std::move_iterator(kept.rend()));
}

}  // namespace

void fold_constants(Graph& graph) {
  // With no inputs added, the builder knows only what follows from constants.
  ProgramBuilder builder(graph);
  std::erase_if(graph.nodes, [&](const Node& node) {
    const auto is_default = [&](ValueId value) { return graph.values[value].is_default; };
    if (!builder.knows_inputs_of(node) || std::ranges::any_of(node.reads(), is_default))
      return false;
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
  keep_needed_nodes(graph.nodes, needed, given);
  for (size_t value = 0; value < needed.size(); ++value) {
    if (!needed[value]) graph.values[value].constant.reset();
  }
}

Graph simplified(Graph graph) {
  return with_residuals_fused(simplified_but_for_residuals(std::move(graph)));
}

Graph simplified_but_for_residuals(Graph graph) {
  remove_unused(graph);
  rewrite_each_body(graph, [](Graph& body) {
    fold_constants(body);
    fuse_formulas(body);
    fuse_into_layers(body);
  });
  remove_unused(graph);
  return graph;
}

Graph with_residuals_fused(Graph graph) {
  rewrite_each_body(graph, [](Graph& body) {
    // Again, for the activation after the Add.
    if (fuse_residuals(body)) fuse_into_layers(body);
  });
  remove_unused(graph);
  return graph;
}

Graph cut(Graph graph, std::vector<ValueId> outputs, const std::vector<GraphInput>& starts) {
  graph.outputs = std::move(outputs);
  graph.inputs.insert(graph.inputs.end(), starts.begin(), starts.end());
  for (const GraphInput& start : starts) graph.values[start.value].constant.reset();
  remove_unused(graph);
  const std::vector<int> uses = graph.use_counts();
  std::vector<bool> made = values_made_in(graph);
  for (const GraphInput& input : graph.inputs) made[input.value] = true;
  for (const ValueId value : graph.outputs) {
    if (!made[value] && graph.constant(value) == nullptr) {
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
