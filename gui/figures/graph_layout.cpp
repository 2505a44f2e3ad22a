#include "gui/figures/graph_layout.h"

#include <algorithm>
#include <cmath>

namespace assay::gui {
namespace {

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
