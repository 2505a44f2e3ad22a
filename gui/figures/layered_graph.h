#pragma once

#include <span>
#include <vector>

namespace assay::gui {

struct Edge {
  int from = 0;
  int to = 0;

  auto operator<=>(const Edge&) const = default;
};

/// A graph in which every link joins a layer to the next. An edge that skips layers follows a
/// lane: a column of extra vertices, shared by all the edges that leave one box.
struct LayeredGraph {
  /// Edges that would close a cycle get no links.
  LayeredGraph(int boxes, std::span<const Edge> edges);

  int size() const { return static_cast<int>(layer.size()); }
  bool isLane(int vertex) const { return vertex >= boxCount; }
  /// The vertex that carries `box`'s output through `layer`: the box itself, or part of its lane.
  int carrier(int box, int atLayer) const;

  int boxCount;                          ///< Boxes are the first vertices.
  std::vector<int> layer;                ///< By vertex.
  std::vector<int> laneStart;            ///< By box: the first vertex of its lane.
  std::vector<Edge> links;               ///< Between vertices, downwards.
  std::vector<std::vector<int>> layers;  ///< Each layer's vertices, from left to right.
};

/// Reorders each layer so that few links cross.
void reduceCrossings(LayeredGraph& graph);

/// The centre of each vertex, keeping the layers' order. Chains and lanes come out straight.
/// Neighbouring boxes are at least `boxPitch` apart, and neighbouring lanes `lanePitch`.
std::vector<double> placeColumns(const LayeredGraph& graph, double boxPitch, double lanePitch);

}  // namespace assay::gui
