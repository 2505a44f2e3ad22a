#include "gui/figures/residency_chart.h"

#include <qcustomplot.h>

#include <algorithm>

#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"

namespace assay::gui {
namespace {

constexpr size_t kMostRowLabels = 7;  // As many as fit in the least height.

QString sizesText(const PopularShape& shape) {
  QStringList sizes;
  for (const int64_t size : shape.sizes) sizes << QString::number(size);
  return sizes.join("×");
}

}  // namespace

ResidencyChart::ResidencyChart() {
  setAccessibleName("Resident shapes");
  setEmptyText("The shapes that a policy keeps appear here as the trace plays.");
  setAxes({.label = "Requests", .counts = true}, {});
  canvas().yAxis->setRangeReversed(true);
  canvas().yAxis->grid()->setVisible(false);
}

void ResidencyChart::setMoment(const CacheMoment& moment) {
  const bool sameResult = moment.result == moment_.result && moment_.chosenRun() != nullptr;
  moment_ = moment;
  stays_.clear();
  setFrame({});
  if (const CacheRun* run = moment.chosenRun()) {
    const TraceSummary& trace = moment.result->trace;
    if (!sameResult) labelRows(trace);
    setFrame(QRectF(0, 0.5, static_cast<double>(trace.requests), std::ssize(trace.popular)));
    for (size_t shape = 0; shape < run->resident.size(); ++shape) {
      const auto row = std::string_view(run->resident[shape]).substr(0, moment.played);
      for (size_t first = row.find('1'); first != std::string_view::npos;) {
        const size_t end = std::min(row.find_first_not_of('1', first), row.size());
        const int64_t from = first == 0 ? 0 : trace.checkpoints[first - 1];
        stays_.emplace_back(from, shape + 0.5, trace.checkpoints[end - 1] - from, 1);
        first = row.find('1', end);
      }
    }
  }
  redraw();
}

Table ResidencyChart::table() const {
  Table table{{"shape", "resident from request", "to request"}, {}};
  table.rows.reserve(stays_.size());
  for (const QRectF& stay : stays_) {
    const PopularShape& shape = moment_.result->trace.popular[static_cast<size_t>(stay.top())];
    table.rows.push_back({sizesText(shape).toStdString(), stay.left(), stay.right()});
  }
  return table;
}

void ResidencyChart::labelRows(const TraceSummary& trace) {
  const auto ticks = QSharedPointer<QCPAxisTickerText>::create();
  const size_t step = (trace.popular.size() - 1) / kMostRowLabels + 1;
  for (size_t shape = 0; shape < trace.popular.size(); shape += step) {
    ticks->addTick(shape + 1.0, sizesText(trace.popular[shape]));
  }
  canvas().yAxis->setTicker(ticks);
  canvas().yAxis->setLabel(std::ssize(trace.popular) < trace.shapes
                               ? QString("Top %1 shapes").arg(trace.popular.size())
                               : "Shapes");
}

void ResidencyChart::paintUnderlay(QPainter& painter) const {
  const QColor color = Theme(palette()).style(toText(moment_.policy)).color;
  for (const QRectF& stay : stays_) {
    const QPoint from = pixelOf(stay.topLeft()).toPoint();
    const QPoint to = pixelOf(stay.bottomRight()).toPoint();
    // A gap of a pixel keeps the rows apart.
    painter.fillRect(from.x(), from.y(), std::max(1, to.x() - from.x()),
                     std::max(1, to.y() - from.y() - 1), color);
  }
}

QString ResidencyChart::underlayAt(QPointF point) const {
  const CacheRun* run = moment_.chosenRun();
  const double rank = std::round(point.y());
  if (run == nullptr || rank < 1 || rank > std::ssize(run->resident)) return {};
  const auto row = static_cast<size_t>(rank) - 1;
  const TraceSummary& trace = moment_.result->trace;
  QString text =
      sizesText(trace.popular[row]) + ": " + pluralText(trace.popular[row].requests, "request");
  const auto at =
      std::ranges::lower_bound(trace.checkpoints, point.x()) - trace.checkpoints.begin();
  if (at >= moment_.played) return text;
  return text + (run->resident[row][at] == '1' ? "\nResident" : "\nNot resident") +
         " after request " + wholeText(trace.checkpoints[at]);
}

}  // namespace assay::gui
