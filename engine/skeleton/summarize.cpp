#include "assay/skeleton/summarize.h"

#include <algorithm>
#include <set>

#include "assay/ops/program_builder.h"
#include "assay/ops/registry.h"
#include "assay/rewrites/pointwise_fusion.h"
#include "assay/rewrites/rewrites.h"

namespace assay {
namespace {

// Lowers every node that can be, and notes why the others that were tried failed.
ProgramBuilder lower_what_is_known(const Graph& graph, const AssumedLayouts& inputs,
                                   std::vector<NodeSummary>& nodes) {
  ProgramBuilder builder(graph);
  for (size_t index = 0; index < graph.inputs.size(); ++index) {
    if (inputs.layouts[index]) builder.add_input(graph.inputs[index].value, *inputs.layouts[index]);
  }
  for (const Node& node : graph.nodes) {
    try {
      if (builder.knows_inputs_of(node)) builder.lower(node);
    } catch (const InputError& error) {
      nodes[node.id].problem = error.what();
    }
  }
  return builder;
}

// The nodes that make and that read each value, in subgraphs too.
struct Wiring {
  std::vector<std::optional<NodeId>> makers;
  std::vector<std::vector<NodeId>> readers;

  explicit Wiring(const Graph& graph) : makers(graph.values.size()), readers(graph.values.size()) {
    for_each_node(graph.nodes, [&](const Node& node, const Node* /*parent*/) {
      for (const ValueId value : node.outputs) {
        if (value != kNoValue) makers[value] = node.id;
      }
      for (const ValueId value : node.reads()) {
        auto& ids = readers[value];
        if (ids.empty() || ids.back() != node.id) ids.push_back(node.id);
      }
    });
  }
};

std::vector<NodeSummary> list_nodes(const Graph& graph, const Wiring& wiring) {
  std::vector<NodeSummary> nodes;
  for_each_node(graph.nodes, [&](const Node& node, const Node* parent) {
    nodes.resize(std::max<size_t>(nodes.size(), node.id + 1));
    NodeSummary& summary = nodes[node.id];
    summary.id = node.id;
    summary.name = node.name;
    summary.op = node.op;
    summary.problem = node.problem;
    summary.output_shapes.resize(node.outputs.size());
    // A first answer, for nodes that are never lowered. Makers come earlier in the walk.
    summary.folded = node.problem.empty() && std::ranges::all_of(node.reads(), [&](ValueId value) {
                       const auto maker = wiring.makers[value];
                       return maker ? *maker < std::ssize(nodes) && nodes[*maker].folded
                                    : graph.constant(value) != nullptr;
                     });
    if (parent != nullptr) summary.parent = parent->id;
    std::vector<ValueId> sources = node.reads();
    for (const Subgraph& subgraph : node.subgraphs) {
      sources.insert(sources.end(), subgraph.outputs.begin(), subgraph.outputs.end());
    }
    std::set<NodeId> seen;
    for (const ValueId value : sources) {
      const auto maker = wiring.makers[value];
      if (maker && seen.insert(*maker).second) summary.predecessors.push_back(*maker);
    }
  });
  return nodes;
}

void add_shapes(const Graph& graph, const ProgramBuilder& builder,
                std::vector<NodeSummary>& nodes) {
  for (const Node& node : graph.nodes) {
    NodeSummary& summary = nodes[node.id];
    if (!summary.problem.empty() || !builder.knows_inputs_of(node)) continue;
    summary.macs = 0;
    summary.folded = true;
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      if (node.outputs[index] == kNoValue) continue;
      const Operand& output = *builder.operand(node.outputs[index]);
      summary.output_shapes[index] = output.shape();
      summary.folded = summary.folded && output.is_constant();
    }
  }
}

void add_fusions(const Graph& graph, const AssumedLayouts& inputs,
                 std::vector<NodeSummary>& nodes) {
  const Graph rewritten = simplified(graph);
  for (const Node& host : rewritten.nodes) {
    for (const NodeId id : host.fused) nodes[id].fused_into = host.id;
  }
  Program program = lower_what_is_known(rewritten, inputs, nodes).finish();
  if (program.outputs.size() != rewritten.outputs.size()) return;
  for (const auto& [id, host] : fuse_pointwise_steps(program)) nodes[id].fused_into = host;
}

}  // namespace

GraphSummary summarize(const Graph& graph, const AssumedLayouts& inputs) {
  const Wiring wiring(graph);
  GraphSummary summary{
      list_nodes(graph, wiring), {}, {}, unsupported_operators(graph), inputs.notes};
  ProgramBuilder builder = lower_what_is_known(graph, inputs, summary.nodes);
  add_shapes(graph, builder, summary.nodes);

  for (const GraphInput& input : graph.inputs) {
    const Value& value = graph.values[input.value];
    const auto& operand = builder.operand(input.value);
    const std::string_view type = value.problem.empty() ? kDTypeNames.name(input.dtype) : "?";
    summary.inputs.push_back({value.name,
                              operand ? format_layout(operand->layout)
                                      : fmt::format("{} {}", type, input.format_dimensions()),
                              wiring.readers[input.value]});
  }
  for (const ValueId value : graph.outputs) {
    const auto& operand = builder.operand(value);
    summary.outputs.push_back(
        {graph.values[value].name, operand ? format_layout(operand->layout) : "", {}});
    if (wiring.makers[value]) summary.outputs.back().nodes = {*wiring.makers[value]};
  }
  const Program program = std::move(builder).finish();
  for (const auto& [id, work] : program.work) summary.nodes[id].macs = work.macs;
  add_fusions(graph, inputs, summary.nodes);
  return summary;
}

}  // namespace assay
