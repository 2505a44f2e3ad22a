#include "gui/figures/graph_folding.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

namespace assay::gui {
namespace {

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

}  // namespace assay::gui
