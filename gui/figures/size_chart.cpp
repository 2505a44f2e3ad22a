#include "gui/figures/size_chart.h"

#include <qcustomplot.h>

#include <algorithm>
#include <cmath>

#include "assay/core/printable.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"

namespace assay::gui {

SizeChart::SizeChart() : BarChart("request") {
  setAccessibleName("Sizes and learnt edges");
  setEmptyText("The histogram of the trace's sizes appears here.");
  canvas().xAxis->grid()->setVisible(false);  // Its lines would pass for edges.
}

void SizeChart::setResult(const CacheResult* result) {
  clearBars();
  edges_.clear();
  if (result != nullptr) {
    const SizeHistogram& histogram = result->trace.histogram;
    // A bar is centred on the whole numbers that it counts.
    setBars(static_cast<double>(histogram.first) - 0.5, static_cast<double>(histogram.width),
            histogram.counts);
    if (result->buckets) edges_ = result->buckets->edges;
    const QString lines =
        edges_.empty() ? "" : " (lines: " + pluralText(std::ssize(edges_), "edge") + ')';
    setAxes({toText(printable(histogram.column)) + lines}, {.label = "Requests", .counts = true});
  }
  redraw();
}

void SizeChart::paintUnderlay(QPainter& painter) const {
  const Theme theme(palette());
  QColor edgeColor = theme.style("chosen").color;
  edgeColor.setAlphaF(0.45F);
  for (const int64_t edge : edges_) {
    const double x = std::round(pixelOf({static_cast<double>(edge), 0}).x());
    painter.fillRect(QRectF(x, 0, 1, height()), edgeColor);
  }
  BarChart::paintUnderlay(painter);
}

QString SizeChart::underlayAt(QPointF point) const {
  const QRectF* bar = barAt(point.x());
  if (bar == nullptr) return {};
  QString text = wholeText(std::llround(bar->left() + 0.5));
  if (bar->width() > 1) text += " to " + wholeText(std::llround(bar->right() - 0.5));
  text += ": " + pluralText(std::llround(bar->height()), "request");
  const auto edge = std::ranges::lower_bound(edges_, std::round(point.x()));
  return edge == edges_.end() ? text : text + "\nNext edge: " + wholeText(*edge);
}

}  // namespace assay::gui
