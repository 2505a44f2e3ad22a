#include "gui/figures/size_chart.h"

#include <qcustomplot.h>

#include <algorithm>
#include <cmath>

#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"

namespace assay::gui {

SizeChart::SizeChart() {
  setAccessibleName("Sizes and learnt edges");
  setEmptyText("The histogram of the trace's sizes appears here.");
  canvas().xAxis->grid()->setVisible(false);  // Its lines would pass for edges.
}

void SizeChart::setResult(const CacheResult* result) {
  bars_.clear();
  edges_.clear();
  setFrame({});
  if (result != nullptr) {
    const SizeHistogram& histogram = result->trace.histogram;
    const auto width = static_cast<double>(histogram.width);
    // A bar is centred on the whole numbers that it counts.
    const double left = static_cast<double>(histogram.first) - 0.5;
    for (const int64_t count : histogram.counts) {
      bars_.emplace_back(left + width * std::ssize(bars_), 0, width, count);
    }
    if (result->buckets) edges_ = result->buckets->edges;
    const QString lines =
        edges_.empty() ? "" : " (lines: " + pluralText(std::ssize(edges_), "edge") + ')';
    setAxes({toText(histogram.column) + lines}, {"Requests"});
    setFrame(QRectF(left, 0, width * std::ssize(bars_), std::ranges::max(histogram.counts)));
  }
  redraw();
}

Table SizeChart::table() const { return tableOfBars(bars_, "requests"); }

void SizeChart::paintUnderlay(QPainter& painter) const {
  const Theme theme(palette());
  QColor edgeColor = theme.style("chosen").color;
  edgeColor.setAlphaF(0.45F);
  for (const int64_t edge : edges_) {
    const double x = std::round(pixelOf({static_cast<double>(edge), 0}).x());
    painter.fillRect(QRectF(x, 0, 1, height()), edgeColor);
  }
  const double floor = std::round(pixelOf({}).y());
  for (const QRectF& bar : bars_) {
    if (bar.height() == 0) continue;
    const QPoint top = pixelOf(bar.bottomLeft()).toPoint();
    const double right = std::round(pixelOf(bar.topRight()).x());
    painter.fillRect(
        QRectF(QPointF(top.x(), std::min<double>(top.y(), floor - 1)), QPointF(right, floor)),
        theme.mutedText);
  }
}

QString SizeChart::underlayAt(QPointF point) const {
  const auto bar = std::ranges::lower_bound(bars_, point.x(), {}, &QRectF::right);
  if (bar == bars_.end() || point.x() < bar->left()) return {};
  QString text = wholeText(std::llround(bar->left() + 0.5));
  if (bar->width() > 1) text += " to " + wholeText(std::llround(bar->right() - 0.5));
  text += ": " + pluralText(std::llround(bar->height()), "request");
  const auto edge = std::ranges::lower_bound(edges_, std::round(point.x()));
  return edge == edges_.end() ? text : text + "\nNext edge: " + wholeText(*edge);
}

}  // namespace assay::gui
