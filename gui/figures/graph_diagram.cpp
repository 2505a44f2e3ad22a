#include "gui/figures/graph_diagram.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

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

constexpr double kMostFoldedShare = 0.75;  // A scope with more is the model's own name.

/// Empty if the box stays as it is.
QString foldedScopeOf(const DiagramBox& box, const Scopes& scopes) {
  if (!box.problem.isEmpty()) return {};
  const auto outermost = std::ranges::find_if(
      box.scopes, [&](const QString& scope) { return scopes.contains(scope); });
  return outermost == box.scopes.end() ? QString() : *outermost;
}

/// Numbers that never fall along an edge, and rise wherever it leaves a scope. Boxes that share a
/// scope and a number can then be joined without making a cycle.
std::vector<int> visitNumbers(const GraphLayout& layout, const std::vector<QString>& scopeOf) {
  std::vector<std::vector<int>> readers(scopeOf.size());
  for (const Route& route : layout.routes) readers[route.edge.from].push_back(route.edge.to);
  std::vector<int> order(scopeOf.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int box) { return layout.boxes[box].top(); });
  const auto rise = [&](int from, int to) {
    return !scopeOf[from].isEmpty() && scopeOf[from] == scopeOf[to] ? 0 : 1;
  };

  std::vector<int> visit(scopeOf.size());
  for (const int box : order) {
    for (const int to : readers[box]) visit[to] = std::max(visit[to], visit[box] + rise(box, to));
  }
  // Going back up, a box joins its readers in the scope where its other readers allow.
  std::ranges::reverse(order);
  for (const int box : order) {
    if (std::ranges::all_of(readers[box], [&](int to) { return rise(box, to) == 1; })) continue;
    visit[box] = std::numeric_limits<int>::max();
    for (const int to : readers[box]) visit[box] = std::min(visit[box], visit[to] - rise(box, to));
  }
  return visit;
}

DiagramBox groupBox(const GraphDiagram& whole, const QString& scope,
                    const std::vector<int>& parts) {
  const DiagramBox& heaviest =
      whole.boxes[std::ranges::max(parts, {}, [&](int box) { return whole.boxes[box].macs; })];
  const int last =
      std::ranges::max(parts, {}, [&](int box) { return whole.layout.boxes[box].top(); });
  DiagramBox group{.node = heaviest.node,
                   .title = "▸ " + scope.section('/', -1),
                   .name = scope,
                   .shape = whole.boxes[last].shape,
                   .owner = heaviest.owner,
                   .untaken = true,
                   .scopes = heaviest.scopes.first(heaviest.scopes.indexOf(scope))};
  group.members.reserve(parts.size());
  for (const int box : parts) {
    group.members.push_back(*whole.boxes[box].node);
    group.macs += whole.boxes[box].macs;
    group.untaken = group.untaken && whole.boxes[box].untaken;
  }
  return group;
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
    if (!boxOfNode[node.id]) continue;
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

Scopes foldableScopes(const GraphDiagram& whole) {
  std::map<QString, int> sizes;
  for (const DiagramBox& box : whole.boxes) {
    for (const QString& scope : box.scopes) ++sizes[scope];
  }
  const auto kernels = std::ranges::count_if(
      whole.boxes, [](const DiagramBox& box) { return box.node.has_value(); });
  Scopes scopes;
  for (const auto& [scope, size] : sizes) {
    if (size > 1 && size <= kMostFoldedShare * static_cast<double>(kernels)) scopes.insert(scope);
  }
  return scopes;
}

GraphDiagram foldScopes(const GraphDiagram& whole, const Scopes& scopes) {
  std::vector<QString> scopeOf(whole.boxes.size());
  std::ranges::transform(whole.boxes, scopeOf.begin(),
                         [&](const DiagramBox& box) { return foldedScopeOf(box, scopes); });
  const std::vector<int> visit = visitNumbers(whole.layout, scopeOf);

  std::vector<std::vector<int>> parts;  // Of each new box.
  std::vector<int> newBox(whole.boxes.size());
  std::map<std::pair<QString, int>, int> groups;
  for (int box = 0; box < std::ssize(whole.boxes); ++box) {
    const int next = static_cast<int>(parts.size());
    newBox[box] = scopeOf[box].isEmpty()
                      ? next
                      : groups.try_emplace({scopeOf[box], visit[box]}, next).first->second;
    if (newBox[box] == next) parts.emplace_back();
    parts[newBox[box]].push_back(box);
  }

  GraphDiagram folded;
  folded.boxes.reserve(parts.size());
  for (const std::vector<int>& boxes : parts) {
    folded.boxes.push_back(boxes.size() == 1 ? whole.boxes[boxes.front()]
                                             : groupBox(whole, scopeOf[boxes.front()], boxes));
  }
  folded.boxOfNode = whole.boxOfNode;
  for (std::optional<int>& box : folded.boxOfNode) {
    if (box) box = newBox[*box];
  }
  std::set<Edge> edges;
  for (const Route& route : whole.layout.routes) {
    const Edge edge{newBox[route.edge.from], newBox[route.edge.to]};
    if (edge.from != edge.to) edges.insert(edge);
  }
  folded.layout =
      layOutGraph(static_cast<int>(parts.size()), std::vector<Edge>(edges.begin(), edges.end()),
                  GraphDiagram::kBoxSize);
  return folded;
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
