#include "gui/figures/bar_chart.h"

#include <QPainter>
#include <algorithm>
#include <cmath>

#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"

namespace assay::gui {

Table BarChart::table() const {
  Table table{{"from", "to", counted_.toStdString() + 's'}, {}};
  table.rows.reserve(bars_.size());
  for (const QRectF& bar : bars_) table.rows.push_back({bar.left(), bar.right(), bar.height()});
  return table;
}

void BarChart::setBars(double left, double width, std::span<const int64_t> counts) {
  clearBars();
  if (counts.empty()) return;
  bars_.reserve(counts.size());
  for (const int64_t count : counts)
    bars_.emplace_back(left + width * std::ssize(bars_), 0, width, count);
  setFrame(QRectF(left, 0, width * std::ssize(bars_), std::ranges::max(counts)));
}

void BarChart::clearBars() {
  bars_.clear();
  setFrame({});
}

const QRectF* BarChart::barAt(double x) const {
  const auto bar = std::ranges::lower_bound(bars_, x, {}, &QRectF::right);
  return bar == bars_.end() || x < bar->left() ? nullptr : &*bar;
}

void BarChart::paintBars(QPainter& painter, double foot) const {
  const QColor color = Theme(palette()).style("tensor").color;
  const double floor = std::round(pixelOf({0, foot}).y());
  for (const QRectF& bar : bars_) {
    if (bar.height() == 0) continue;
    const QPointF top = pixelOf(bar.bottomLeft());
    const double left = std::round(top.x());
    const double right = std::max(left + 1, std::round(pixelOf(bar.bottomRight()).x()));
    painter.fillRect(
        QRectF(QPointF(left, std::min(std::round(top.y()), floor - 1)), QPointF(right, floor)),
        color);
  }
}

QString BarChart::underlayAt(QPointF point) const {
  const QRectF* bar = barAt(point.x());
  if (bar == nullptr) return {};
  return pluralText(std::llround(bar->height()), counted_) + " from " + numberText(bar->left()) +
         " to " + numberText(bar->right());
}

}  // namespace assay::gui
