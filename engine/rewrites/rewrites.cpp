#include "assay/rewrites/rewrites.h"

#include <algorithm>
#include <unordered_map>

#include "engine/ops/program_builder.h"

namespace assay {
namespace {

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

// A value inside a loop is needed there only if it is watched.
bool makes_any(const std::vector<Subgraph>& bodies, const std::vector<bool>& needed) {
  const auto is_needed = [&](ValueId value) { return value != kNoValue && needed[value]; };
  return std::ranges::any_of(bodies, [&](const Subgraph& body) {
    return std::ranges::any_of(body.inputs, is_needed) ||
           std::ranges::any_of(body.nodes, [&](const Node& node) {
             return std::ranges::any_of(node.outputs, is_needed) ||
                    makes_any(node.subgraphs, needed);
           });
  });
}

// Goes backwards, marking what the nodes that stay read.
void keep_needed_nodes(std::vector<Node>& nodes, std::vector<bool>& needed,
                       const std::vector<bool>& given) {
  std::vector<Node> kept;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    for (ValueId& value : node->outputs) {
      if (value != kNoValue && (!needed[value] || given[value])) value = kNoValue;
    }
    bool stays = std::ranges::count(node->outputs, kNoValue) != std::ssize(node->outputs);
    if (node->is_loop() && !stays && !makes_any(node->subgraphs, needed)) continue;
    const bool is_branching = node->problem.empty() && !node->is_loop();
    for (Subgraph& subgraph : node->subgraphs) {
      for (size_t index = 0; index < subgraph.outputs.size(); ++index) {
        ValueId& value = subgraph.outputs[index];
        if (is_branching && node->outputs[index] == kNoValue) value = kNoValue;
        if (value != kNoValue) needed[value] = true;
      }
      keep_needed_nodes(subgraph.nodes, needed, given);
      stays = stays || node->is_loop() || !subgraph.nodes.empty();
    }
    if (!stays) continue;
    std::erase_if(node->captures, [&](ValueId value) { return !needed[value]; });
    for (const ValueId value : node->reads()) needed[value] = true;
    kept.push_back(std::move(*node));
  }
  nodes.assign(std::move_iterator(kept.rbegin()), std::move_iterator(kept.rend()));
}

}  // namespace

void renumber_values(std::vector<Node>& nodes, const std::function<ValueId(ValueId)>& new_id) {
  const auto renumber = [&](std::vector<ValueId>& values) {
    for (ValueId& value : values) value = value == kNoValue ? kNoValue : new_id(value);
  };
  for_each_node(nodes, [&](Node& node) {
    renumber(node.inputs);
    renumber(node.outputs);
    renumber(node.captures);
    for (Subgraph& subgraph : node.subgraphs) {
      renumber(subgraph.inputs);
      renumber(subgraph.outputs);
    }
  });
}

std::vector<bool> values_made_in(const Graph& graph) {
  std::vector<bool> made(graph.values.size());
  for_each_node(graph.nodes, [&](const Node& node) {
    for (const ValueId value : node.outputs) {
      if (value != kNoValue) made[value] = true;
    }
    for (const Subgraph& body : node.subgraphs) {
      for (const ValueId value : body.inputs) made[value] = true;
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

void fold_constants(Graph& graph, const std::function<bool(const Node&)>& is_kept) {
  // With no inputs added, the builder knows only what follows from constants.
  ProgramBuilder builder(graph);
  std::erase_if(graph.nodes, [&](const Node& node) {
    const auto is_default = [&](ValueId value) { return graph.values[value].is_default; };
    if (!builder.knows_inputs_of(node) || std::ranges::any_of(node.reads(), is_default) ||
        (is_kept && is_kept(node)))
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
    adopt_file_quantization(body);
    fold_constants(body);
    fuse_formulas(body);
    fuse_into_layers(body);
    fuse_roundings(body);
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
