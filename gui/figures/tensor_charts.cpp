#include "gui/figures/tensor_charts.h"

#include <qcustomplot.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "assay/kernels/quantization.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"

namespace assay::gui {
namespace {

constexpr size_t kMostSpectrumDots = 64;  // More would run together.

constexpr double kLeastBarFoot = 0.5;  // On the logarithmic axis, a count of 1 needs some height.

}  // namespace

SpectrumChart::SpectrumChart() : Plot("Spectrum", "No singular values to show.") { hideLegend(); }

void SpectrumChart::setValues(std::span<const SingularValue> values, bool estimated) {
  clearSeries();
  setAxes(
      {.label = "Rank", .counts = true},
      {.label = estimated ? "Singular value (estimate)" : "Singular value", .logarithmic = true});
  std::vector<QPointF> points;
  for (const auto& [index, value] : values) {
    if (value > 0) points.emplace_back(index + 1.0, value);
  }
  if (!points.empty()) {
    const Look look = points.size() > kMostSpectrumDots ? Look::Line : Look::LineAndDots;
    addSeries("Singular value", "tensor", look, points);
    setAnchor(points.front());
  }
  redraw();
}

HistogramChart::HistogramChart() : BarChart("element", "Histogram", "No finite elements to show.") {
  setAxes({"Value"}, {.label = "Elements", .linearUpTo = 10});
}

void HistogramChart::setTensor(const TensorAnalysis* tensor) {
  clearBars();
  if (tensor != nullptr && !tensor->distribution.histogram.empty()) {
    const std::vector<int64_t>& counts = tensor->distribution.histogram;
    const double range = tensor->elements.maximum - tensor->elements.minimum;
    const double width = range > 0 ? range / counts.size() : 1;
    const double from = tensor->elements.minimum - (range > 0 ? 0 : width / 2);
    setBars(from, width, counts);
  }
  resetZoom();
}

RangeChart::RangeChart(const QString& values)
    : BarChart("value", values + " histogram"), values_(values) {
  setMinimumSize(200, 120);
}

void RangeChart::setHistogram(const Histogram* histogram, Interval covered, double step) {
  clearBars();
  step_ = step;
  covered_ = covered;
  if (histogram != nullptr && !histogram->counts.empty()) {
    const auto& [span, counts, zeros] = *histogram;
    const double range = span.high > span.low ? double{span.high} - span.low : 1;
    setBars(span.low, range / static_cast<double>(counts.size()), counts);
    const double all = std::accumulate(counts.begin(), counts.end(), static_cast<double>(zeros));
    const QString apart = zeros > 0 ? " (without " + percentText(zeros / all) + " zeros)" : "";
    setAxes({values_ + apart}, {.label = "Count", .logarithmic = true});
    setFrame(QRectF(QPointF(std::min(span.low, covered.low), 1),
                    QPointF(std::max<double>(span.low + range, covered.high),
                            std::max<double>(10, std::ranges::max(counts)))));
  }
  resetZoom();
}

void RangeChart::paintUnderlay(QPainter& painter) const {
  if (bars().empty()) return;
  const Theme theme(palette());
  const QRectF area = canvas().axisRect()->rect();
  paintBars(painter, kLeastBarFoot);
  const QColor color = theme.style("budget").color;
  const QBrush hatching(blend(theme.background, color, 0.55F), Qt::BDiagPattern);
  painter.setPen(QPen(color, 1.5, Qt::DashLine));
  for (const auto& [end, side] :
       {std::pair(covered_.low, area.left()), {covered_.high, area.right()}}) {
    const double x = pixelOf({end, 1}).x();
    painter.fillRect(QRectF(QPointF(side, area.top()), QPointF(x, area.bottom())).normalized(),
                     hatching);
    painter.drawLine(QLineF(x, area.top(), x, area.bottom()));
  }
  paintGrid(painter);
}

// Like a ruler, whose fine marks appear once there is room for them.
void RangeChart::paintGrid(QPainter& painter) const {
  constexpr int kCoarseSteps = 16;
  constexpr double kLeastGap = 3;
  if (!(step_ > 0)) return;
  const double top = canvas().axisRect()->rect().top();
  const bool fine = pixelOf({step_, 1}).x() - pixelOf({0, 1}).x() >= kLeastGap;
  painter.setPen(Theme(palette()).mutedText);
  for (int level = -kQuantizedMax; level <= kQuantizedMax; ++level) {
    const double value = level * step_;
    const bool coarse = level % kCoarseSteps == 0;
    if ((!coarse && !fine) || value < covered_.low || value > covered_.high) continue;
    const double x = std::round(pixelOf({value, 1}).x());
    painter.drawLine(QLineF(x, top, x, top + (coarse ? 10 : 5)));
  }
}

QString RangeChart::underlayAt(QPointF point) const {
  const QString text = BarChart::underlayAt(point);
  const bool clipped = point.x() < covered_.low || point.x() > covered_.high;
  return clipped && !text.isEmpty() ? text + ", clipped" : text;
}

ChannelErrorChart::ChannelErrorChart() : Plot("Error by channel") { hideLegend(); }

void ChannelErrorChart::setErrors(std::span<const float> shares, int64_t channelsEach) {
  clearSeries();
  const QString grouping = channelsEach > 1 ? QString(" (worst of each %1)").arg(channelsEach) : "";
  setAxes({.label = "Output channel" + grouping, .counts = true}, {"Error", "%"});
  std::vector<QPointF> points;
  for (const float share : shares)
    points.emplace_back(static_cast<double>(points.size()) * static_cast<double>(channelsEach),
                        100 * share);
  addSeries("Error", "tensor", points.size() > kMostSpectrumDots ? Look::Cloud : Look::Dots,
            points);
  resetZoom();
}

}  // namespace assay::gui
