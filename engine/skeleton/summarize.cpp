#include <algorithm>
#include <set>

#include "assay/rewrites/rewrites.h"
#include "engine/ops/registry.h"
#include "engine/rewrites/program_rewrites.h"
#include "engine/skeleton/input_layouts.h"
#include "engine/skeleton/shape_walk.h"

namespace assay {
namespace {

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
    summary.attributes = node.attribute_texts;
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

void add_shapes(const Graph& graph, const ShapeWalk& walk, std::vector<NodeSummary>& nodes) {
  for_each_node(graph.nodes, [&](const Node& node, const Node* /*parent*/) {
    NodeSummary& summary = nodes[node.id];
    summary.untaken = walk.untaken().contains(node.id);
    if (!summary.untaken && !walk.lowered().contains(node.id)) return;
    summary.macs = 0;
    if (summary.untaken) return;
    summary.folded = true;
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      if (node.outputs[index] == kNoValue) continue;
      const std::optional<Operand>& output = walk.operand(node.outputs[index]);
      if (output) summary.output_shapes[index] = output->shape();
      summary.folded = summary.folded && output && output->is_constant();
    }
  });
}

void add_fusions(const Graph& graph, const AssumedLayouts& inputs,
                 std::vector<NodeSummary>& nodes) {
  const Graph rewritten = simplified(graph);
  for_each_node(rewritten.nodes, [&](const Node& host, const Node* /*parent*/) {
    for (const NodeId id : host.fused) nodes[id].fused_into = host.id;
  });
  ShapeWalk walk(rewritten, inputs);
  for (const auto& [id, problem] : walk.problems()) nodes[id].problem = problem;
  Program program = std::move(walk).finish();
  for (const auto& [id, host] : fuse_pointwise_steps(program)) nodes[id].fused_into = host;
}

}  // namespace

GraphSummary summarize(const Graph& graph, const AssumedLayouts& inputs) {
  const Wiring wiring(graph);
  GraphSummary summary{
      list_nodes(graph, wiring), {}, {}, unsupported_operators(graph), inputs.notes};
  summary.notes.insert(summary.notes.end(), graph.notes.begin(), graph.notes.end());
  ShapeWalk walk(graph, inputs);
  for (const auto& [id, problem] : walk.problems()) summary.nodes[id].problem = problem;
  summary.notes.insert(summary.notes.end(), walk.notes().begin(), walk.notes().end());
  add_shapes(graph, walk, summary.nodes);

  for (const GraphInput& input : graph.inputs) {
    const Value& value = graph.values[input.value];
    const auto& operand = walk.operand(input.value);
    const std::string_view type = value.problem.empty() ? kDTypeNames.name(input.dtype) : "?";
    summary.inputs.push_back({value.name,
                              operand ? format_layout(operand->layout)
                                      : fmt::format("{} {}", type, input.format_dimensions()),
                              wiring.readers[input.value]});
  }
  for (const ValueId value : graph.outputs) {
    const auto& operand = walk.operand(value);
    summary.outputs.push_back(
        {graph.values[value].name, operand ? format_layout(operand->layout) : "", {}});
    if (wiring.makers[value]) summary.outputs.back().nodes = {*wiring.makers[value]};
  }
  const Program program = std::move(walk).finish();
  for (const auto& [id, work] : program.work) {
    summary.nodes[id].macs = work.macs;
    summary.nodes[id].geometry = work.geometry;
  }
  add_fusions(graph, inputs, summary.nodes);
  return summary;
}

}  // namespace assay
