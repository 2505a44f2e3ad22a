#include "gui/figures/winner_chart.h"

#include <qcustomplot.h>

#include <cmath>

#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"

namespace assay::gui {
namespace {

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

WinnerChart::WinnerChart() {
  setAccessibleName("Map of the winner");
  setEmptyText("Choose a map in the settings, and it fills in once the layers are timed.");
  canvas().setInteractions({});
  connect(&canvas(), &QCustomPlot::mousePress, this, [this](const QMouseEvent* event) {
    const std::optional<int> cell = cellAt({canvas().xAxis->pixelToCoord(event->position().x()),
                                            canvas().yAxis->pixelToCoord(event->position().y())});
    if (cell) cellClicked(*cell);
  });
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
