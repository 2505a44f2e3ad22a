#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <tuple>

#include "gui/figures/layered_graph.h"

namespace assay::gui {
namespace {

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

}  // namespace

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

}  // namespace assay::gui
