#include "gui/figures/live_charts.h"

#include <qcustomplot.h>

#include <QPainter>
#include <algorithm>
#include <array>

#include "engine/core/printable.h"
#include "gui/figures/cache_charts.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"

namespace assay::gui {
namespace {

constexpr int kChangeLabelGap = 4;

QString changeText(const Change& change) {
  return toText(printable(change.name)) + ' ' + toText(printable(change.value)).section('/', -1);
}

double pixelOfChange(const Plot& plot, const Change& change) {
  return std::round(plot.pixelOf({static_cast<double>(change.at), 0}).x());
}

}  // namespace

void paintChanges(QPainter& painter, const Plot& plot, std::span<const Change> changes) {
  const Theme theme(plot.palette());
  const QRect area = plot.canvas().axisRect()->rect();
  const QFontMetrics metrics = painter.fontMetrics();
  std::array<double, 5> rowEnds{};  // Labels stand in rows, clear of each other and of a line at 0.
  painter.setPen(theme.mutedText);
  for (const Change& change : changes)
    painter.fillRect(QRectF(pixelOfChange(plot, change), area.top(), 1, area.height()), theme.line);
  for (const Change& change : changes) {
    const double x = pixelOfChange(plot, change);
    const QString text = changeText(change);
    const int width = metrics.horizontalAdvance(text);
    const double left = std::min<double>(x + kChangeLabelGap, area.right() - width);
    const auto row = std::ranges::find_if(rowEnds, [&](double end) { return end < left; });
    if (row == rowEnds.end() || x > area.right()) continue;
    *row = left + width + kChangeLabelGap;
    const auto rise = static_cast<double>(2 + row - rowEnds.begin()) * metrics.height();
    const QRectF label(left, area.bottom() - rise, width, metrics.height());
    painter.fillRect(label, theme.background);  // Over the lines of later changes.
    painter.drawText(label, Qt::AlignCenter | Qt::TextDontClip, text);
  }
}

QString changesNear(const Plot& plot, std::span<const Change> changes, double x) {
  QStringList lines;
  for (const Change& change : changes) {
    if (std::abs(pixelOfChange(plot, change) - plot.pixelOf({x, 0}).x()) > kChangeLabelGap)
      continue;
    lines << "After " + numberText(change.at) + ": " + changeText(change);
  }
  return lines.join('\n');
}

QString simulatedCacheText(const SimulatedCache& cache) {
  return policyText(cache.policy) +
         (cache.first_request > 0 ? " from " + numberText(cache.first_request) : "");
}

SimulationChart::SimulationChart()
    : Plot("Live hit rate", "Each policy's hit rate is drawn here as it serves the requests.") {
  setAxes({.label = "Requests", .counts = true}, {"Hit rate", "%"});
}

void SimulationChart::setResult(const SimulateResult* result) {
  clearSeries();
  changes_ = result != nullptr ? result->changes : std::vector<Change>();
  if (result == nullptr) return redraw();
  for (const SimulatedCache& cache : result->caches) {
    std::vector<QPointF> points;
    for (const auto& [request, percent] : result->hit_rates(cache))
      points.emplace_back(request, percent);
    addSeries(simulatedCacheText(cache), toText(cache.policy),
              points.size() == 1 ? Look::LineAndDots : Look::Line, points);
  }
  setFrame(QRectF(0, 0, static_cast<double>(std::max<int64_t>(result->requests, 1)), 100));
  redraw();
}

}  // namespace assay::gui
