#include "gui/figures/roofline_chart.h"

#include <qcustomplot.h>

#include <array>

#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"
#include "gui/figures/plan_text.h"

namespace assay::gui {
namespace {

constexpr double kLayerClickReach = 12;  // Pixels.
constexpr double kSelectionRingRadius = 10;
constexpr double kAroundTheRidge = 4;  // The roof is drawn at least this factor to either side.

}  // namespace

RooflineChart::RooflineChart() {
  setAccessibleName("Roofline");
  setEmptyText("Each layer is placed under this machine's roof as it is timed.");
  setAxes({.label = "Operations per byte", .logarithmic = true},
          {.label = "GFLOP/s of the plain sum", .logarithmic = true});
  setAnchor({1, 1});
  connect(&canvas(), &QCustomPlot::mousePress, this, [this](const QMouseEvent* event) {
    if (const std::optional<int> layer = layerNear(event->position())) layerClicked(*layer);
  });
}

void RooflineChart::setResult(std::shared_ptr<const ConvResult> result,
                              std::optional<int> selected) {
  result_ = std::move(result);
  selected_ = selected;
  clearSeries();
  if (!result_ || !result_->hints) return redraw();

  const double ridge = result_->hints->compute_throughput / result_->hints->memory_bandwidth;
  double least = ridge / kAroundTheRidge;
  double most = ridge * kAroundTheRidge;
  std::map<ConvolutionAlgorithm, std::vector<QPointF>> places;
  for (const ConvLayer& layer : result_->layers) {
    least = std::min(least, result_->intensity(layer));
    most = std::max(most, result_->intensity(layer));
    if (layer.chosen() != nullptr)
      places[layer.chosen()->method.algorithm].push_back(placeOf(layer));
  }
  const auto roofAt = [&](double intensity) {
    return QPointF(intensity, result_->roof_gflops(intensity));
  };
  setAnchor(roofAt(ridge));
  addPoints(
      addSeries(is_quantized(result_->scheme) ? schemeText(kOriginalScheme) + " roof" : "Roof",
                "front", Look::Line),
      std::array{roofAt(least), roofAt(ridge), roofAt(most)});
  for (const auto& [algorithm, points] : places) {
    const QString name = toText(kConvolutionAlgorithmNames.name(algorithm));
    addPoints(addSeries(name, name, Look::Markers), points);
  }
  redraw();
}

QString RooflineChart::detailOf(int series, QPointF point) const {
  const std::optional<int> index = series > 0 ? layerNear(pixelOf(point)) : std::nullopt;
  if (!index) return {};
  const ConvLayer& layer = result_->layers[*index];
  return '\n' + toText(layer.name) + ", at " +
         percentText(result_->roofline_share(layer, *layer.chosen())) + " of the roof";
}

void RooflineChart::paintUnderlay(QPainter& painter) const {
  if (!result_ || !selected_ || result_->layers[*selected_].chosen() == nullptr) return;
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(QPen(Theme(palette()).selection, 1.5));
  painter.setBrush(Qt::NoBrush);
  painter.drawEllipse(pixelOf(placeOf(result_->layers[*selected_])), kSelectionRingRadius,
                      kSelectionRingRadius);
}

QPointF RooflineChart::placeOf(const ConvLayer& layer) const {
  return {result_->intensity(layer), layer.gflops(*layer.chosen())};
}

std::optional<int> RooflineChart::layerNear(QPointF pixel) const {
  std::optional<int> nearest;
  double reach = kLayerClickReach;
  for (int index = 0; result_ && index < std::ssize(result_->layers); ++index) {
    const ConvLayer& layer = result_->layers[index];
    if (layer.chosen() == nullptr) continue;
    if (const double distance = QLineF(pixelOf(placeOf(layer)), pixel).length(); distance < reach) {
      reach = distance;
      nearest = index;
    }
  }
  return nearest;
}

}  // namespace assay::gui
