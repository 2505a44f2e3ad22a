#include "gui/figures/conv_charts.h"

#include <qcustomplot.h>

#include <array>
#include <cmath>

#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"
#include "gui/figures/plan_text.h"

namespace assay::gui {
namespace {

constexpr double kLayerClickReach = 12;  // Pixels.
constexpr double kSelectionRingRadius = 10;
constexpr double kAroundTheRidge = 4;  // The roof is drawn at least this factor to either side.

constexpr float kWinnerCellStrength = 0.35F;  // Pale enough for text.
constexpr double kRegretWorthACorner = 1.05;  // Less is within the noise of timing.
constexpr double kCornerPixels = 11;
constexpr int kRoomyCellChars = 8;  // A narrower cell gets smaller text.
constexpr double kCrampedFontScale = 0.85;
// Plot adds room around its frame, which then just takes in the outer halves of the edge cells.
constexpr double kFrameBeyondCentres = 0.15;

void labelTicks(QCPAxis& axis, const std::vector<int64_t>& values) {
  const auto ticker = QSharedPointer<QCPAxisTickerText>::create();
  for (size_t i = 0; i < values.size(); ++i) {
    ticker->addTick(static_cast<double>(i), QString::number(values[i]));
  }
  axis.setTicker(ticker);
  axis.grid()->setVisible(false);
}

QString algorithmName(const ConvolutionMethod& method) {
  return toText(kConvolutionAlgorithmNames.name(method.algorithm));
}

// Empty where Direct wins.
QString gainOverDirect(const ConvLayer& cell) {
  const MethodTrial* direct = cell.tuning.best(ConvolutionAlgorithm::Direct);
  if (direct == nullptr || direct == cell.chosen()) return {};
  return QString::number(direct->time.median_ms / cell.chosen()->time.median_ms, 'f', 1) + "×";
}

bool ruleMisses(const ConvLayer& cell) {
  return cell.picks.at(ConvChooser::HintsRule).method.algorithm !=
             cell.chosen()->method.algorithm &&
         cell.regret(ConvChooser::HintsRule) >= kRegretWorthACorner;
}

}  // namespace

RooflineChart::RooflineChart()
    : Plot("Roofline", "Each layer is placed under this machine's roof as it is timed.") {
  setAxes({.label = "Operations per byte", .logarithmic = true},
          {.label = "GFLOP/s of the plain sum", .logarithmic = true});
  setAnchor({1, 1});
}

void RooflineChart::clickAt(QPoint pixel) {
  if (const std::optional<int> layer = layerNear(pixel)) layerClicked(*layer);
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
  addSeries(is_quantized(result_->scheme) ? schemeText(kOriginalScheme) + " roof" : "Roof", "front",
            Look::Line, std::array{roofAt(least), roofAt(ridge), roofAt(most)});
  for (const auto& [algorithm, points] : places) {
    const QString name = toText(kConvolutionAlgorithmNames.name(algorithm));
    addSeries(name, name, Look::Markers, points);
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

WinnerChart::WinnerChart()
    : Plot("Map of the winner",
           "Choose a map in the settings, and it fills in once the layers are timed.") {
  canvas().setInteractions({});
}

void WinnerChart::clickAt(QPoint pixel) {
  if (const std::optional<int> cell = cellAt(pointAt(pixel))) cellClicked(*cell);
}

void WinnerChart::setResult(std::shared_ptr<const ConvResult> result, std::optional<int> selected) {
  result_ = std::move(result);
  selected_ = selected;
  setFrame({});
  if (const WinnerMap* grid = map()) {
    setAxes({"Kernel side"},
            {QString("Channels, %1").arg(toText(kWinnerMapKindNames.name(grid->kind)))});
    labelTicks(*canvas().xAxis, grid->kernel_sides);
    labelTicks(*canvas().yAxis, grid->channels);
    const QRectF centres(0, 0, static_cast<double>(grid->kernel_sides.size() - 1),
                         static_cast<double>(grid->channels.size() - 1));
    setFrame(centres + kFrameBeyondCentres * QMarginsF(1, 1, 1, 1));
  }
  resetZoom();
}

Table WinnerChart::table() const {
  Table table{{"kernel side", "channels", "winner", "time (ms)"}, {}};
  for (size_t index = 0; map() != nullptr && index < map()->cells.size(); ++index) {
    const MethodTrial* chosen = map()->cells[index].chosen();
    if (chosen == nullptr) continue;
    const size_t columns = map()->kernel_sides.size();
    table.rows.push_back({static_cast<double>(map()->kernel_sides[index % columns]),
                          static_cast<double>(map()->channels[index / columns]),
                          describe_method(chosen->method), chosen->time.median_ms});
  }
  return table;
}

QString WinnerChart::underlayAt(QPointF point) const {
  const std::optional<int> index = cellAt(point);
  if (!index) return {};
  const ConvLayer& cell = map()->cells[*index];
  const MethodTrial* chosen = cell.chosen();
  if (chosen == nullptr) return toText(cell.name) + "\nNot timed yet";
  QString text = toText(cell.name) + '\n' + toText(describe_method(chosen->method)) + " wins, in " +
                 durationText(chosen->time.median_ms);
  if (const QString gain = gainOverDirect(cell); !gain.isEmpty()) {
    text += ": " + gain + " as fast as direct";
  }
  if (ruleMisses(cell)) {
    text += "\nThe hints' rule picks " +
            algorithmName(cell.picks.at(ConvChooser::HintsRule).method) + ", with a regret of " +
            ratioText(cell.regret(ConvChooser::HintsRule));
  }
  return text;
}

void WinnerChart::paintUnderlay(QPainter& painter) const {
  if (map() == nullptr) return;
  QFont fitted = font();
  if (areaOf(0).width() < fontMetrics().horizontalAdvance('0') * kRoomyCellChars) {
    fitted.setPointSizeF(QFontInfo(fitted).pointSizeF() * kCrampedFontScale);
  }
  painter.setFont(fitted);
  for (int index = 0; index < std::ssize(map()->cells); ++index) {
    paintCell(painter, map()->cells[index], areaOf(index));
  }
  if (!selected_) return;
  painter.setPen(QPen(Theme(palette()).selection, 2));
  painter.setBrush(Qt::NoBrush);
  painter.drawRect(areaOf(*selected_));
}

const WinnerMap* WinnerChart::map() const {
  return result_ && result_->map ? &*result_->map : nullptr;
}

std::optional<int> WinnerChart::cellAt(QPointF point) const {
  if (map() == nullptr) return std::nullopt;
  const QRect grid(0, 0, static_cast<int>(map()->kernel_sides.size()),
                   static_cast<int>(map()->channels.size()));
  const QPoint cell = point.toPoint();
  return grid.contains(cell) ? std::optional(cell.y() * grid.width() + cell.x()) : std::nullopt;
}

QRectF WinnerChart::areaOf(int cell) const {
  const auto [row, column] = std::div(cell, static_cast<int>(map()->kernel_sides.size()));
  const QRectF area(pixelOf({column - 0.5, row + 0.5}), pixelOf({column + 0.5, row - 0.5}));
  return area.toRect().adjusted(1, 1, -1, -1);
}

void WinnerChart::paintCell(QPainter& painter, const ConvLayer& cell, const QRectF& area) const {
  const Theme theme(palette());
  if (cell.chosen() == nullptr) return painter.fillRect(area, theme.tint(theme.neutral));
  const QString name = algorithmName(cell.chosen()->method);
  painter.fillRect(area, blend(theme.background, theme.style(name).color, kWinnerCellStrength));
  if (ruleMisses(cell)) {
    const QPointF corner = area.topRight();
    painter.setPen(Qt::NoPen);
    painter.setBrush(
        theme.style(algorithmName(cell.picks.at(ConvChooser::HintsRule).method)).color);
    painter.drawPolygon(QPolygonF(
        {corner, corner - QPointF(kCornerPixels, 0), corner + QPointF(0, kCornerPixels)}));
  }
  const QFontMetrics metrics = painter.fontMetrics();
  QString text = metrics.elidedText(name, Qt::ElideRight, static_cast<int>(area.width()));
  const QString gain = gainOverDirect(cell);
  if (!gain.isEmpty() && area.height() >= 2 * metrics.height()) text += '\n' + gain;
  painter.setPen(theme.text);
  painter.drawText(area, Qt::AlignCenter, text);
}

}  // namespace assay::gui
