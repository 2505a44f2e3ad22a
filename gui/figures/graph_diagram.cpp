#include "gui/figures/graph_diagram.h"

#include <algorithm>
#include <set>

#include "engine/core/printable.h"
#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

constexpr int kDeepestScope = 16;  // No exporter nests further, and a name may be of any length.

/// The node whose box shows `node`.
NodeId hostOf(const GraphSummary& graph, const NodeSummary& node) {
  NodeId host = node.id;
  for (size_t steps = 0; graph.nodes[host].fused_into; ++steps) {
    if (steps == graph.nodes.size()) return node.id;  // Only a damaged result has a loop here.
    host = *graph.nodes[host].fused_into;
  }
  return host;
}

/// A subgraph is a scope too, whatever its nodes are named.
QStringList scopesOf(const GraphSummary& graph, const NodeSummary& node) {
  QStringList scopes;
  const NodeSummary* owner = &node;
  for (int depth = 0; owner->parent && depth < kDeepestScope; ++depth) {
    owner = &graph.nodes[*owner->parent];
  }
  if (owner != &node) scopes << "Inside " + toText(printable(owner->name));
  const QString name = toText(printable(node.name));
  for (qsizetype slash = name.indexOf('/', 1); slash > 0 && scopes.size() < kDeepestScope;
       slash = name.indexOf('/', slash + 1)) {
    scopes << name.left(slash);
  }
  return scopes;
}

DiagramBox nodeBox(const GraphSummary& graph, const NodeSummary& node) {
  return {.node = node.id,
          .name = toText(printable(node.name)),
          .shape = shapeText(node),
          .owner = node.parent ? toText(graph.nodes[*node.parent].op) : QString(),
          .problem = toText(printable(node.problem)),
          .macs = static_cast<double>(node.macs.value_or(0)),
          .isLayer = node.is_layer(),
          .untaken = node.untaken,
          .scopes = scopesOf(graph, node)};
}

DiagramBox portBox(const QString& title, const PortSummary& port) {
  return {.title = title, .name = toText(printable(port.name)), .shape = typeText(port.type)};
}

/// The edges between nodes' boxes. A subgraph's last nodes lead to the node that owns it.
std::set<Edge> nodeEdges(const GraphSummary& graph, const GraphDiagram& diagram) {
  std::set<Edge> edges;
  std::vector<bool> read(diagram.boxes.size());
  const auto join = [&](NodeId from, NodeId to) {
    const std::optional<int> source = diagram.boxOfNode[from];
    const std::optional<int> target = diagram.boxOfNode[to];
    if (!source || !target || source == target) return;
    edges.insert({*source, *target});
    read[*source] = true;
  };
  for (const NodeSummary& node : graph.nodes) {
    for (const NodeId predecessor : node.predecessors) join(predecessor, node.id);
  }
  for (const NodeSummary& node : graph.nodes) {
    const std::optional<int> box = diagram.boxOfNode[node.id];
    if (node.parent && box && !read[*box]) join(node.id, *node.parent);
  }
  return edges;
}

}  // namespace

GraphDiagram::GraphDiagram(const GraphSummary& graph) : boxOfNode(graph.nodes.size()) {
  const auto add = [this](DiagramBox box) {
    boxes.push_back(std::move(box));
    return static_cast<int>(boxes.size()) - 1;
  };
  for (const PortSummary& input : graph.inputs) add(portBox("Input", input));
  for (const NodeSummary& node : graph.nodes) {
    const bool runs = !node.folded && hostOf(graph, node) == node.id;
    if (runs || !node.problem.empty()) boxOfNode[node.id] = add(nodeBox(graph, node));
  }
  for (const NodeSummary& node : graph.nodes) {
    if (!boxOfNode[node.id] && !node.folded) boxOfNode[node.id] = boxOfNode[hostOf(graph, node)];
    if (!boxOfNode[node.id] || (node.converts && node.fused_into)) continue;
    // In the order of the file, since a host may come after the nodes fused into it.
    DiagramBox& box = boxes[*boxOfNode[node.id]];
    (box.title.isEmpty() ? box.title : box.fused.emplace_back()) = toText(printable(node.op));
  }

  std::set<Edge> edges = nodeEdges(graph, *this);
  for (int input = 0; input < std::ssize(graph.inputs); ++input) {
    for (const NodeId reader : graph.inputs[input].nodes) {
      if (boxOfNode[reader]) edges.insert({input, *boxOfNode[reader]});
    }
  }
  for (const PortSummary& output : graph.outputs) {
    const int box = add(portBox("Output", output));
    for (const NodeId maker : output.nodes) {
      if (boxOfNode[maker]) edges.insert({*boxOfNode[maker], box});
    }
  }
  layout = layOutGraph(static_cast<int>(boxes.size()),
                       std::vector<Edge>(edges.begin(), edges.end()), kBoxSize);
}

std::map<NodeId, QString> withFileSchemes(const GraphSummary& graph,
                                          std::map<NodeId, QString> tags) {
  for (const NodeSummary& node : graph.nodes) {
    if (node.file_scheme) tags[node.id] = toText(name_of(*node.file_scheme));
  }
  return tags;
}

std::optional<GraphSummary> withChoicesApart(const GraphSummary& graph,
                                             const PrecisionReport& report) {
  const auto hasChoice = [&](const NodeSummary& node) {
    return report.nodes.contains(node.id) && !report.nodes.at(node.id).candidates.empty();
  };
  std::set<NodeId> brokenHosts;
  for (const NodeSummary& node : graph.nodes) {
    if (node.fused_into && hasChoice(node)) brokenHosts.insert(*node.fused_into);
  }
  if (brokenHosts.empty()) return std::nullopt;

  GraphSummary apart = graph;
  for (NodeSummary& node : apart.nodes) {
    if (!node.fused_into || !brokenHosts.contains(*node.fused_into)) continue;
    const NodeId host = *node.fused_into;
    node.fused_into.reset();
    if (hasChoice(node)) continue;
    // The Relu after an Add goes with the Add. Left in its host's box, it would close a loop.
    for (const NodeId before : node.predecessors) {
      const bool together = before == host || graph.nodes[before].fused_into == host;
      if (together && node.fused_into < before) node.fused_into = before;
    }
  }
  return apart;
}

}  // namespace assay::gui
