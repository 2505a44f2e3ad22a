#include "gui/figures/graph_layout.h"

#include <igraph.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <tuple>

namespace assay::gui {
namespace {

/// A graph in which every link joins a layer to the next. An edge that skips layers follows a
/// lane: a column of dummy vertices, shared by all the edges that leave one box.
struct LayeredGraph {
  /// Edges that would close a cycle get no links.
  LayeredGraph(int boxes, std::span<const Edge> edges);

  int size() const { return static_cast<int>(layer.size()); }
  bool isLane(int vertex) const { return vertex >= boxCount; }
  /// The vertex that carries `box`'s output through a layer: the box itself, or part of its lane.
  int carrier(int box, int atLayer) const {
    return atLayer == layer[box] ? box : laneStart[box] + atLayer - layer[box] - 1;
  }

  int boxCount;                          ///< Boxes are the first vertices.
  std::vector<int> layer;                ///< By vertex.
  std::vector<int> laneStart;            ///< By box: the first vertex of its lane.
  std::vector<Edge> links;               ///< Between vertices, downwards.
  std::vector<std::vector<int>> layers;  ///< Each layer's vertices, from left to right.
};

using Adjacency = std::vector<std::vector<int>>;

/// Every box after those that feed it. In a cycle, the lowest box left goes first.
std::vector<int> feedOrder(const Adjacency& successors, std::vector<int> waiting) {
  const int boxes = static_cast<int>(successors.size());
  std::vector<int> order;
  for (int box = 0; box < boxes; ++box) {
    if (waiting[box] == 0) order.push_back(box);
  }
  for (int done = 0, stuck = 0; done < boxes; ++done) {
    if (done == std::ssize(order)) {
      while (waiting[stuck] <= 0) ++stuck;
      waiting[stuck] = 0;
      order.push_back(stuck);
    }
    for (const int next : successors[order[done]]) {
      if (--waiting[next] == 0) order.push_back(next);
    }
  }
  return order;
}

/// Also removes from `successors` the edges that run backwards.
std::vector<int> assignLayers(Adjacency& successors, const std::vector<int>& inDegree) {
  std::vector<int> order = feedOrder(successors, inDegree);
  std::vector<int> layer(successors.size());
  std::vector<bool> placed(successors.size());
  for (const int box : order) {
    placed[box] = true;
    std::erase_if(successors[box], [&](int next) -> bool { return placed[next]; });
    for (const int next : successors[box]) layer[next] = std::max(layer[next], layer[box] + 1);
  }
  // A box whose sources feed nothing else sinks with them to just above its first reader. Side
  // inputs then lie beside their use, and not at the very top.
  std::vector<bool> pinned(successors.size());
  for (const int box : order) {
    if (!pinned[box] && successors[box].size() == 1) continue;
    for (const int next : successors[box]) pinned[next] = true;
  }
  std::ranges::reverse(order);
  for (const int box : order) {
    if (pinned[box] || successors[box].empty()) continue;
    layer[box] = std::numeric_limits<int>::max();
    for (const int next : successors[box]) layer[box] = std::min(layer[box], layer[next] - 1);
  }
  return layer;
}

constexpr int kOrderingSweeps = 24;  // The order seldom improves after a dozen.

constexpr int kSettlingSweeps = 40;  // Enough for a push to pass through as many columns.

/// Vertices of consecutive layers that share one x.
struct Column {
  struct Gap {
    int column;
    double width;
  };
  std::vector<Gap> left;
  std::vector<Gap> right;
  std::vector<int> linked;  ///< The other columns that links lead to, once for each link.
};

/// Each layer's links, those most worth drawing straight first: lanes, then the links on the
/// longest chains of boxes.
std::vector<std::vector<Edge>> linksByWorth(const LayeredGraph& graph) {
  std::vector<std::vector<Edge>> byLayer(graph.layers.size());
  for (const Edge& link : graph.links) byLayer[graph.layer[link.from]].push_back(link);

  std::vector<int> above(graph.size());
  std::vector<int> below(graph.size());
  for (size_t step = 0; step < byLayer.size(); ++step) {
    for (const auto [from, to] : byLayer[step]) {
      above[to] = std::max(above[to], above[from] + (graph.isLane(from) ? 0 : 1));
    }
    for (const auto [from, to] : byLayer[byLayer.size() - 1 - step]) {
      below[from] = std::max(below[from], below[to] + (graph.isLane(to) ? 0 : 1));
    }
  }
  const auto worth = [&](const Edge& link) {
    const int kind = graph.isLane(link.from) == graph.isLane(link.to) ? 1 : 0;
    return std::tuple(kind, graph.isLane(link.to), above[link.from] + below[link.to]);
  };
  for (std::vector<Edge>& links : byLayer) std::ranges::stable_sort(links, std::greater(), worth);
  return byLayer;
}

/// The column of each vertex, named after its top vertex. No two straight links cross, so
/// "is left of" has no cycle among columns.
std::vector<int> joinColumns(const LayeredGraph& graph) {
  std::vector<int> rank(graph.size());
  for (const std::vector<int>& layer : graph.layers) {
    for (int i = 0; i < std::ssize(layer); ++i) rank[layer[i]] = i;
  }
  std::vector<int> columnOf(graph.size());
  std::iota(columnOf.begin(), columnOf.end(), 0);
  for (const std::vector<Edge>& links : linksByWorth(graph)) {
    std::map<int, int> straight;  // From the upper end's rank to the lower end's.
    for (const auto [from, to] : links) {
      const auto next = straight.lower_bound(rank[from]);
      if (next != straight.end() && (next->first == rank[from] || next->second <= rank[to])) {
        continue;
      }
      if (next != straight.begin() && std::prev(next)->second >= rank[to]) continue;
      straight.emplace(rank[from], rank[to]);
      columnOf[to] = columnOf[from];
    }
  }
  return columnOf;
}

std::vector<int> leftToRight(const std::vector<Column>& columns, const std::vector<int>& columnOf) {
  std::vector<int> order;
  std::vector<size_t> waiting(columns.size());
  for (int column = 0; column < std::ssize(columns); ++column) {
    waiting[column] = columns[column].left.size();
    if (columnOf[column] == column && waiting[column] == 0) order.push_back(column);
  }
  for (size_t done = 0; done < order.size(); ++done) {
    for (const Column::Gap& gap : columns[order[done]].right) {
      if (--waiting[gap.column] == 0) order.push_back(gap.column);
    }
  }
  return order;
}

/// Moves a column as near to the median of its linked columns as its neighbours allow.
void settle(const Column& column, double& x, const std::vector<double>& places) {
  if (!column.linked.empty()) {
    std::vector<double> pulls(column.linked.size());
    std::ranges::transform(column.linked, pulls.begin(), [&](int other) { return places[other]; });
    std::ranges::sort(pulls);
    x = (pulls[(pulls.size() - 1) / 2] + pulls[pulls.size() / 2]) / 2;
  }
  for (const Column::Gap& gap : column.right) x = std::min(x, places[gap.column] - gap.width);
  for (const Column::Gap& gap : column.left) x = std::max(x, places[gap.column] + gap.width);
}

LayeredGraph::LayeredGraph(int boxes, std::span<const Edge> edges)
    : boxCount(boxes), laneStart(boxes) {
  Adjacency successors(boxes);
  std::vector<int> inDegree(boxes);
  for (const Edge& edge : edges) {
    successors[edge.from].push_back(edge.to);
    ++inDegree[edge.to];
  }
  layer = assignLayers(successors, inDegree);

  for (int box = 0; box < boxes; ++box) {
    laneStart[box] = size();
    int last = layer[box];
    for (const int next : successors[box]) last = std::max(last, layer[next] - 1);
    for (int at = layer[box] + 1; at <= last; ++at) {
      links.push_back({carrier(box, at - 1), size()});
      layer.push_back(at);
    }
    for (const int next : successors[box]) links.push_back({carrier(box, layer[next] - 1), next});
  }

  for (int vertex = 0; vertex < size(); ++vertex) {
    if (layer[vertex] >= std::ssize(layers)) layers.resize(layer[vertex] + 1);
    layers[layer[vertex]].push_back(vertex);
  }
}

// Only the order is taken from igraph's Sugiyama layout. Its coordinates give a lane as much room
// as a box.
/// Reorders each layer so that few links cross.
void reduceCrossings(LayeredGraph& graph) {
  if (graph.links.empty()) return;
  std::vector<igraph_integer_t> ends;
  for (const Edge& link : graph.links) ends.insert(ends.end(), {link.from, link.to});
  const std::vector<igraph_integer_t> layers(graph.layer.begin(), graph.layer.end());

  // igraph keeps its error state in globals, so only one thread may be inside it.
  static std::mutex igraphMutex;
  const std::scoped_lock lock(igraphMutex);
  // The default handler aborts. After a failure the order stays as it is, which is valid.
  igraph_set_error_handler(igraph_error_handler_ignore);

  igraph_vector_int_t endsView;
  igraph_vector_int_t layersView;
  igraph_vector_int_view(&endsView, ends.data(), std::ssize(ends));
  igraph_vector_int_view(&layersView, layers.data(), std::ssize(layers));

  igraph_t linked;
  if (igraph_create(&linked, &endsView, graph.size(), true) != IGRAPH_SUCCESS) return;
  const std::unique_ptr<igraph_t, void (*)(igraph_t*)> linkedOwner(&linked, igraph_destroy);
  igraph_matrix_t places;
  if (igraph_matrix_init(&places, 0, 0) != IGRAPH_SUCCESS) return;
  const std::unique_ptr<igraph_matrix_t, void (*)(igraph_matrix_t*)> placesOwner(
      &places, igraph_matrix_destroy);
  if (igraph_layout_sugiyama(&linked, &places, nullptr, nullptr, &layersView, 1, 1, kOrderingSweeps,
                             nullptr) != IGRAPH_SUCCESS) {
    return;
  }
  for (std::vector<int>& layer : graph.layers) {
    std::ranges::stable_sort(layer, {}, [&](int vertex) { return MATRIX(places, vertex, 0); });
  }
}

/// The centre of each vertex, keeping the layers' order. Chains and lanes come out straight.
/// Neighbouring boxes are at least `boxPitch` apart, and neighbouring lanes `lanePitch`.
std::vector<double> placeColumns(const LayeredGraph& graph, double boxPitch, double lanePitch) {
  const std::vector<int> columnOf = joinColumns(graph);
  std::vector<Column> columns(graph.size());
  const auto halfPitch = [&](int vertex) {
    return (graph.isLane(vertex) ? lanePitch : boxPitch) / 2;
  };
  for (const std::vector<int>& layer : graph.layers) {
    for (size_t i = 1; i < layer.size(); ++i) {
      const double width = halfPitch(layer[i - 1]) + halfPitch(layer[i]);
      columns[columnOf[layer[i - 1]]].right.push_back({columnOf[layer[i]], width});
      columns[columnOf[layer[i]]].left.push_back({columnOf[layer[i - 1]], width});
    }
  }
  for (const auto [from, to] : graph.links) {
    if (columnOf[from] == columnOf[to]) continue;
    columns[columnOf[from]].linked.push_back(columnOf[to]);
    columns[columnOf[to]].linked.push_back(columnOf[from]);
  }

  // Packed to the left, nothing overlaps, and no later move changes that.
  std::vector<int> order = leftToRight(columns, columnOf);
  std::vector<double> places(graph.size());
  for (const int column : order) {
    for (const Column::Gap& gap : columns[column].left) {
      places[column] = std::max(places[column], places[gap.column] + gap.width);
    }
  }
  for (int sweep = 0; sweep < kSettlingSweeps; ++sweep) {
    std::ranges::reverse(order);
    for (const int column : order) settle(columns[column], places[column], places);
  }

  std::vector<double> centres(graph.size());
  std::ranges::transform(columnOf, centres.begin(), [&](int column) { return places[column]; });
  return centres;
}

constexpr double kBoxGap = 20;
constexpr double kLanePitch = 16;
// A gap between layers grows with its widest link, so that links do not lie flat on each other.
constexpr double kLeastLayerGap = 22;
constexpr double kMostLayerGap = 90;
constexpr double kLayerGapPerWidth = 0.07;

std::vector<double> layerTops(const LayeredGraph& graph, const std::vector<double>& centres,
                              double boxHeight) {
  std::vector<double> widest(graph.layers.size());
  for (const auto [from, to] : graph.links) {
    double& width = widest[graph.layer[from]];
    width = std::max(width, std::abs(centres[from] - centres[to]));
  }
  std::vector<double> tops(graph.layers.size());
  for (size_t layer = 1; layer < tops.size(); ++layer) {
    const double gap = kLeastLayerGap + kLayerGapPerWidth * widest[layer - 1];
    tops[layer] = tops[layer - 1] + boxHeight + std::round(std::min(gap, kMostLayerGap));
  }
  return tops;
}

/// Where a link meets a box: further out the further away its other end is, so that the links of
/// one box fan out in order.
double attachment(const QRectF& box, double otherX) {
  const double away = otherX - box.center().x();
  return box.center().x() + 0.46 * box.width() * away / (std::abs(away) + 0.3 * box.width());
}

}  // namespace

GraphLayout layOutGraph(int boxes, std::span<const Edge> edges, QSizeF boxSize) {
  LayeredGraph graph(boxes, edges);
  reduceCrossings(graph);
  const std::vector<double> centres = placeColumns(graph, boxSize.width() + kBoxGap, kLanePitch);
  const std::vector<double> tops = layerTops(graph, centres, boxSize.height());

  GraphLayout layout;
  for (int vertex = 0; vertex < graph.size(); ++vertex) {
    const double width = graph.isLane(vertex) ? 1 : boxSize.width();
    const QRectF rect(centres[vertex] - width / 2, tops[graph.layer[vertex]], width,
                      boxSize.height());
    if (!graph.isLane(vertex)) layout.boxes.push_back(rect);
    layout.bounds |= rect;
  }

  for (const Edge& edge : edges) {
    const int first = graph.layer[edge.from];
    const int last = graph.layer[edge.to];
    if (last <= first) continue;
    const auto xAt = [&](int layer) {
      return centres[layer == last ? edge.to : graph.carrier(edge.from, layer)];
    };
    const QRectF& source = layout.boxes[edge.from];
    std::vector<QPointF> points{{attachment(source, xAt(first + 1)), source.bottom()}};
    for (int layer = first + 1; layer < last; ++layer) {
      const QPointF exit(xAt(layer), tops[layer] + boxSize.height());
      if (layer > first + 1 && xAt(layer) == xAt(layer - 1)) {
        points.back() = exit;
      } else {
        points.insert(points.end(), {{xAt(layer), tops[layer]}, exit});
      }
    }
    points.emplace_back(attachment(layout.boxes[edge.to], xAt(last - 1)), tops[last]);
    layout.routes.push_back({edge, std::move(points)});
  }
  return layout;
}

}  // namespace assay::gui
