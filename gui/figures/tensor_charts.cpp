#include "gui/figures/tensor_charts.h"

#include <QPainter>
#include <algorithm>
#include <cmath>

#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"

namespace assay::gui {
namespace {

constexpr size_t kMostSpectrumDots = 64;  // More would run together.

}  // namespace

SpectrumChart::SpectrumChart() {
  setAccessibleName("Spectrum");
  setEmptyText("No singular values to show.");
  hideLegend();
}

void SpectrumChart::setValues(std::span<const SingularValue> values, bool estimated) {
  clearSeries();
  setAxes({"Rank"}, {.label = estimated ? "Singular value (estimate)" : "Singular value",
                     .logarithmic = true});
  std::vector<QPointF> points;
  for (const auto& [index, value] : values) {
    if (value > 0) points.emplace_back(index + 1.0, value);
  }
  if (!points.empty()) {
    const Look look = points.size() > kMostSpectrumDots ? Look::Line : Look::LineAndDots;
    addPoints(addSeries("Singular value", "tensor", look), points);
    setAnchor(points.front());
  }
  redraw();
}

HistogramChart::HistogramChart() {
  setAccessibleName("Histogram");
  setEmptyText("No finite elements to show.");
  setAxes({"Value"}, {.label = "Elements", .linearUpTo = 10});
}

void HistogramChart::setTensor(const TensorAnalysis* tensor) {
  bars_.clear();
  setFrame({});
  if (tensor != nullptr && !tensor->distribution.histogram.empty()) {
    const std::vector<int64_t>& counts = tensor->distribution.histogram;
    const double range = tensor->elements.maximum - tensor->elements.minimum;
    const double width = range > 0 ? range / counts.size() : 1;
    const double from = tensor->elements.minimum - (range > 0 ? 0 : width / 2);
    for (const int64_t count : counts)
      bars_.emplace_back(from + width * bars_.size(), 0, width, count);
    setFrame(QRectF(from, 0, width * counts.size(), std::ranges::max(counts)));
  }
  resetZoom();
}

Table HistogramChart::table() const { return tableOfBars(bars_, "elements"); }

void HistogramChart::paintUnderlay(QPainter& painter) const {
  const QColor color = Theme(palette()).style("tensor").color;
  for (const QRectF& bar : bars_) {
    painter.fillRect(QRectF(pixelOf(bar.bottomLeft()), pixelOf(bar.topRight()) - QPointF(1, 0)),
                     color);
  }
}

QString HistogramChart::underlayAt(QPointF point) const {
  for (const QRectF& bar : bars_) {
    if (point.x() < bar.left() || point.x() > bar.right()) continue;
    return pluralText(std::llround(bar.height()), "element") + " from " + numberText(bar.left()) +
           " to " + numberText(bar.right());
  }
  return {};
}

}  // namespace assay::gui
