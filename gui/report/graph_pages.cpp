#include "gui/report/graph_pages.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

namespace assay::gui {
namespace {

constexpr double kLargestGraphZoom = 0.8;
constexpr double kGraphZoomStep = 0.95;
constexpr double kReadableGraphZoom = 0.6;  // As far as the painter draws every line of a box.

constexpr size_t kMostGraphPages = 5;
constexpr double kColumnInset = 6;   // For outlines and arrowheads.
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
    left -= width + GraphPages::kColumnGap;
  }
  return result;
}

}  // namespace

GraphPages GraphPages::fit(const GraphLayout& layout, QSizeF room) {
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

}  // namespace assay::gui
