#include "gui/figures/tensor_charts.h"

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
  setAxes(
      {.label = "Rank", .counts = true},
      {.label = estimated ? "Singular value (estimate)" : "Singular value", .logarithmic = true});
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

HistogramChart::HistogramChart() : BarChart("element") {
  setAccessibleName("Histogram");
  setEmptyText("No finite elements to show.");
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

}  // namespace assay::gui
