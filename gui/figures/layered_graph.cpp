#include "gui/figures/layered_graph.h"

#include <algorithm>
#include <limits>

namespace assay::gui {
namespace {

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

}  // namespace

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

int LayeredGraph::carrier(int box, int atLayer) const {
  return atLayer == layer[box] ? box : laneStart[box] + atLayer - layer[box] - 1;
}

}  // namespace assay::gui
