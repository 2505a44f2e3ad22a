#include "experiments/studies/graph_fields.h"

#include <fmt/ranges.h>

#include "experiments/document/format.h"

namespace assay {
namespace {

void port_fields(Fields& f, PortSummary& port) {
  f.add("name", port.name, "As in the file");
  f.add("type", port.type, "Such as `float32 1x3x224x224`");
  f.add("nodes", port.nodes, "The ids of the nodes that read or make it");
}

void node_fields(Fields& f, NodeSummary& node) {
  f.add("id", node.id, "Its place in the file, subgraphs included");
  f.add("name", node.name, "As in the file");
  f.add("op", node.op, "Its operator");
  f.add("output_shapes", node.output_shapes, "Null for a shape that is not known");
  f.add("macs", node.macs, "Multiply-accumulates in one run");
  f.add("predecessors", node.predecessors, "The ids of the nodes whose outputs it reads");
  f.add("folded", node.folded, "Whether it is worked out when compiling, and so never runs");
  f.add("fused_into", node.fused_into, "The node whose kernel does its work", LeftOutIfEmpty);
  f.add("parent", node.parent, "The node whose subgraph it is in", LeftOutIfEmpty);
  f.add("untaken", node.untaken, "Whether these shapes rule out its branch", LeftOutIfEmpty);
  f.add("file_scheme", node.file_scheme, "Its scheme, if the file has quantised it",
        LeftOutIfEmpty);
  f.add("converts", node.converts, "Whether it only quantises, dequantises or scales",
        LeftOutIfEmpty);
  f.add("problem", node.problem, "Why Assay cannot run it", LeftOutIfEmpty);
  f.add("attributes", node.attributes, "The file's; long ones are cut short", LeftOutIfEmpty);
  f.add("kind", node.kind, "Of a convolution, such as `depthwise 3x3`", LeftOutIfEmpty);
  f.add("weights_name", node.weights_name, "Of a layer's constant weights", LeftOutIfEmpty);
  f.add("weights_shape", node.weights_shape, "As the file stores them", LeftOutIfEmpty);
}

void require_consistent(const GraphSummary& graph) {
  for (const auto* ports : {&graph.inputs, &graph.outputs}) {
    for (const PortSummary& port : *ports) {
      for (const NodeId id : port.nodes) require_node(graph, id);
    }
  }
  for (const NodeSummary& node : graph.nodes) {
    for (const NodeId id : node.predecessors) require_node(graph, id);
    for (const auto& host : {node.fused_into, node.parent}) require_node(graph, host.value_or(0));
    require_intact(node.id == &node - graph.nodes.data(),
                   fmt::format("node {} is out of place", node.id));
    require_intact(
        !(node.fused_into && graph.nodes[*node.fused_into].fused_into) && node.parent < node.id,
        fmt::format("node {} has an impossible host", node.id));
  }
}

}  // namespace

void require_node(const GraphSummary& graph, NodeId id) {
  if (id < 0 || id >= std::ssize(graph.nodes))
    refuse("the result is damaged: there is no node {}", id);
}

void graph_fields(Fields& f, GraphSummary& graph,
                  const std::function<void(Fields&, NodeId)>& more) {
  f.add("inputs", graph.inputs, "The model's", Required, port_fields);
  f.add("outputs", graph.outputs, "The model's", Required, port_fields);
  f.add("unsupported_ops", graph.unsupported_ops, "The operators that Assay lacks");
  f.add("notes", graph.notes, "Sentences on what was assumed");
  f.add("nodes", graph.nodes, "Every node of the file", Required,
        [&](Fields& g, NodeSummary& node) {
          node_fields(g, node);
          if (more) more(g, node.id);
        });
  if (f.reading()) require_consistent(graph);
}

std::string format_output_shapes(const NodeSummary& node) {
  std::string text;
  for (const auto& shape : node.output_shapes) {
    text.append(text.empty() ? "" : " ").append(shape ? format_shape(*shape) : "?");
  }
  return text;
}

std::string remark_on(const NodeSummary& node) {
  if (!node.problem.empty()) return node.problem;
  std::vector<std::string> remarks;
  if (node.file_scheme)
    remarks.push_back(fmt::format("{} in the file", name_of(*node.file_scheme)));
  if (node.parent) remarks.push_back(fmt::format("inside {}", *node.parent));
  if (node.untaken) {
    remarks.emplace_back("not taken");
  } else if (node.fused_into) {
    remarks.push_back(fmt::format("fused into {}", *node.fused_into));
  } else if (node.folded) {
    remarks.emplace_back("folded");
  }
  return fmt::format("{}", fmt::join(remarks, ", "));
}

std::optional<double> total_macs(const GraphSummary& graph) {
  double macs = 0;
  for (const NodeSummary& node : graph.nodes) {
    if (!node.macs && !node.folded) return std::nullopt;
    macs += static_cast<double>(node.macs.value_or(0));
  }
  return macs;
}

Cell macs_cell(const NodeSummary& node) {
  const auto macs = static_cast<double>(node.macs.value_or(0));
  return macs > 0 ? Cell(format_count(macs), macs) : Cell();
}

Table graph_data(const GraphSummary& graph) {
  Table table{{"id", "name", "op", "output_shapes", "macs", "fused_into", "problem"}};
  for (const NodeSummary& node : graph.nodes) {
    table.add({node.id, node.name, node.op, format_output_shapes(node), node.macs, node.fused_into,
               node.problem});
  }
  return table;
}

}  // namespace assay
