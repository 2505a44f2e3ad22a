#include "gui/figures/graph_pages.h"

#include <qcustomplot.h>

#include <QSizeF>
#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <vector>

#include "gui/figures/graph_folding.h"
#include "gui/figures/graph_painter.h"

namespace assay::gui {
namespace {

/// A tall graph, cut between layers into columns that stand side by side on pages.
struct GraphPages {
  double zoom = 1;
  /// Each page's columns, in the layout's coordinates, with the gaps above and below their layers.
  std::vector<std::vector<QRectF>> pages{};
};

constexpr double kColumnGap = 24;    // On the page.
constexpr double kTitledZoom = 0.3;  // Below it, boxes have no text.
constexpr double kLargestGraphZoom = 0.8;
constexpr double kGraphZoomStep = 0.95;
constexpr double kReadableGraphZoom = 0.6;  // As far as the painter draws every line of a box.

constexpr size_t kMostGraphPages = 5;
constexpr double kColumnInset = 11;  // For outlines, arrowheads and regions' shading.
constexpr double kBoxClearance = 3;  // Keeps the outlines of the next column's boxes out.

void widenColumns(std::vector<QRectF>& columns, const QRectF& drawn) {
  auto column = std::ranges::upper_bound(columns, drawn.top(), {}, &QRectF::bottom);
  for (; column != columns.end() && column->top() < drawn.bottom(); ++column) {
    const bool first = column->width() == 0;
    const double left = drawn.left() - kColumnInset;
    const double right = drawn.right() + kColumnInset;
    const double oldRight = column->right();
    column->setLeft(first ? left : std::min(column->left(), left));
    column->setRight(first ? right : std::max(oldRight, right));
  }
}

// Each column has the same number of layers, as near as may be.
std::vector<QRectF> cutIntoColumns(const GraphLayout& layout, const std::vector<double>& tops,
                                   size_t count) {
  const size_t layers = (tops.size() + count - 1) / count;
  const double boxHeight = layout.boxes.front().height();
  std::vector<QRectF> columns;
  for (size_t first = 0; first < tops.size(); first += layers) {
    const double top =
        first == 0 ? tops.front() - kColumnInset : tops[first - 1] + boxHeight + kBoxClearance;
    const double bottom = first + layers < tops.size() ? tops[first + layers] - kBoxClearance
                                                       : tops.back() + boxHeight + kColumnInset;
    columns.emplace_back(0, top, 0, bottom - top);
  }
  for (const QRectF& box : layout.boxes) widenColumns(columns, box);
  for (const Route& route : layout.routes) {
    for (size_t i = 1; i < route.points.size(); ++i) {
      widenColumns(columns, QRectF(route.points[i - 1], route.points[i]).normalized());
    }
  }
  return columns;
}

// Empty if some column is too large for a page.
std::optional<GraphPages> pagesAt(const GraphLayout& layout, const std::vector<double>& tops,
                                  QSizeF room, double zoom) {
  auto count = std::max<size_t>(1, std::ceil(layout.bounds.height() * zoom / room.height()));
  std::vector<QRectF> columns = cutIntoColumns(layout, tops, count);
  while (std::ranges::max(columns, {}, &QRectF::height).height() * zoom > room.height()) {
    columns = cutIntoColumns(layout, tops, ++count);
  }
  GraphPages result{zoom};
  double left = 0;
  for (const QRectF& column : columns) {
    const double width = column.width() * zoom;
    if (width > room.width()) return std::nullopt;
    if (result.pages.empty() || width > left) {
      result.pages.emplace_back();
      left = room.width();
    }
    result.pages.back().push_back(column);
    left -= width + kColumnGap;
  }
  return result;
}

/// The fewest pages at which every line of a box can be read, if those are few. Otherwise the graph
/// is drawn smaller, and so with less text. `layout` must have a box.
GraphPages fitPages(const GraphLayout& layout, QSizeF room) {
  std::set<double> distinct;
  for (const QRectF& box : layout.boxes) distinct.insert(box.top());
  const std::vector<double> tops(distinct.begin(), distinct.end());
  std::optional<GraphPages> best;
  double zoom = kLargestGraphZoom;
  const auto worthShrinking = [&] {
    if (!best || best->pages.size() > kMostGraphPages) return true;
    // Once the small text has gone, nothing more is lost until the titles go too.
    return zoom >= (best->zoom >= kReadableGraphZoom ? kReadableGraphZoom : kTitledZoom);
  };
  while (worthShrinking()) {
    std::optional<GraphPages> smaller = pagesAt(layout, tops, room, zoom);
    if (smaller && (!best || smaller->pages.size() < best->pages.size())) best = std::move(smaller);
    zoom *= kGraphZoomStep;
  }
  return *best;
}

constexpr int kGraphKeyHeight = 26;

Drawing graphDrawing(const std::shared_ptr<const GraphPicture>& picture,
                     const std::vector<QRectF>& columns, double zoom) {
  const int height = qCeil(std::ranges::max(columns, {}, &QRectF::height).height() * zoom);
  Drawing drawing{{kReportRoom.width(), kGraphKeyHeight + height}, {}};
  double spare = kReportRoom.width() - kColumnGap * (std::ssize(columns) - 1);
  for (const QRectF& column : columns) spare -= column.width() * zoom;
  const double margin = spare / std::ssize(columns) / 2;
  std::vector<QRectF> dividers;
  double left = margin;
  for (const QRectF& column : columns) {
    const QRectF place(QPointF(left, kGraphKeyHeight), column.size() * zoom);
    const auto paintColumn = [=](QCPPainter& painter) {
      painter.translate(place.topLeft());
      painter.scale(zoom, zoom);
      painter.translate(-column.topLeft());
      paintGraph(painter, *picture, Theme(QApplication::palette()), column, zoom);
    };
    drawing.layers.push_back({place.toRect(), paintColumn});
    left = place.right() + 2 * margin + kColumnGap;
    dividers.emplace_back((place.right() + left) / 2, kGraphKeyHeight, 1, height);
  }
  dividers.pop_back();
  const auto paintFrame = [=](QCPPainter& painter) {
    const Theme theme(QApplication::palette());
    paintTagKey(painter, *picture, theme, {0, 0, kReportRoom.width(), kGraphKeyHeight - 4}, {});
    for (const QRectF& line : dividers) painter.fillRect(line, theme.grid);
  };
  drawing.layers.push_back({QRect({}, drawing.size), paintFrame});
  return drawing;
}

/// A large graph as the window opens it, ahead of the pages that have every kernel.
Figure foldedFigure(const FoldableGraph& graph, const std::map<NodeId, QString>& tags) {
  const auto picture = std::make_shared<const GraphPicture>(
      GraphPicture{graph.drawn(graph.fitting()).diagram, tags, {}});
  const QRectF all = picture->diagram->layout.bounds.adjusted(-kColumnInset, -kColumnInset,
                                                              kColumnInset, kColumnInset);
  const double zoom = std::min({kLargestGraphZoom, kReportRoom.width() / all.width(),
                                (kReportRoom.height() - kGraphKeyHeight) / all.height()});
  return {"The graph, folded.",
          "A strip has a cell for each copy of its block, and in that a slice for each layer.",
          graphDrawing(picture, {all}, zoom)};
}

}  // namespace

std::vector<FigureRow> graphFigures(const GraphSummary& graph, std::map<NodeId, QString> tags) {
  const FoldableGraph foldable(graph);
  if (foldable.whole()->boxes.empty()) return {};
  std::vector<FigureRow> rows;
  if (foldable.isLarge()) rows.push_back({foldedFigure(foldable, tags)});
  const auto picture =
      std::make_shared<const GraphPicture>(GraphPicture{foldable.whole(), std::move(tags), {}});
  const auto [zoom, pages] =
      fitPages(picture->diagram->layout, kReportRoom - QSize(0, kGraphKeyHeight));
  for (const std::vector<QRectF>& columns : pages) {
    Figure figure{"The graph, continued.", {}, graphDrawing(picture, columns, zoom)};
    if (&columns == pages.data()) {
      figure.title = "The graph.";
      figure.caption = "Each box is one kernel, with the nodes fused into it.";
      if (zoom >= kTitledZoom && countRegions(*picture) > 0)
        figure.caption += " Integer regions are shaded.";
      if (zoom < kTitledZoom)
        figure.caption += " It is too large to label: open the model in the window.";
      if (columns.size() > 1)
        figure.caption += " Each column carries on from the foot of the last.";
    }
    rows.push_back({figure});
  }
  return rows;
}

}  // namespace assay::gui
