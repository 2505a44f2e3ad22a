#pragma once

#include <QRectF>
#include <span>
#include <vector>

namespace assay::gui {

struct Edge {
  int from = 0;
  int to = 0;

  auto operator<=>(const Edge&) const = default;
};

/// An edge's way from the bottom of one box to the top of another. It moves sideways only in the
/// gaps between layers, so the rectangle between two consecutive points holds no part of a box.
struct Route {
  Edge edge;
  std::vector<QPointF> points;
};

struct GraphLayout {
  std::vector<QRectF> boxes;
  std::vector<Route> routes;  ///< One for each edge, bar those that would close a cycle.
  QRectF bounds;
};

/// Lays boxes of one size out in layers, from top to bottom. Any thread may call it.
GraphLayout layOutGraph(int boxes, std::span<const Edge> edges, QSizeF boxSize);

}  // namespace assay::gui
