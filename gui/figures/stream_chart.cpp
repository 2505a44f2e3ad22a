#include "gui/figures/stream_chart.h"

#include <qcustomplot.h>

#include <QApplication>

#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"

namespace assay::gui {

StreamChart::StreamChart() {
  connect(&canvas(), &QCustomPlot::mousePress, this,
          [this](const QMouseEvent* event) { pressed_ = event->pos(); });
  connect(&canvas(), &QCustomPlot::mouseRelease, this, [this](const QMouseEvent* event) {
    const int moved = (event->pos() - pressed_).manhattanLength();
    if (event->button() != Qt::LeftButton || moved >= QApplication::startDragDistance()) return;
    if (!canvas().axisRect()->rect().contains(pressed_)) return;
    problemClicked(qRound(qBound(0.0, canvas().xAxis->pixelToCoord(pressed_.x()), 1.0 * INT_MAX)));
  });
}

double StreamChart::setTracks(const StreamMoment& now, std::span<const StreamMoment> earlier,
                              std::span<const Track> tracks) {
  moment_ = now;
  clearSeries();
  double highest = 0;
  const auto add = [&](const StreamMoment& run, const QString& suffix, Look look) {
    if (!run.isStream()) return;
    for (const Track& track : tracks) {
      std::vector<QPointF> points;
      for (const ProblemOutcome& problem : run.result->problems) {
        points.emplace_back(points.size() + 1.0, track.value(problem));
        if (std::isfinite(points.back().y())) highest = std::max(highest, points.back().y());
      }
      addPoints(addSeries(track.title + suffix, track.style, look),
                std::span(points).first(run.problems().size()));
    }
  };
  for (size_t i = 0; i < earlier.size(); ++i) {
    add(earlier[i], runSuffix(i), Look::Faint);
  }
  add(now, {}, now.played == 1 ? Look::LineAndDots : Look::Line);
  return highest;
}

void StreamChart::paintUnderlay(QPainter& painter) const {
  if (!moment_.isStream()) return;
  const Theme theme(palette());
  const QRectF area = canvas().axisRect()->rect();
  const auto across = [this](double number) { return canvas().xAxis->coordToPixel(number); };
  if (const auto change = moment_.result->regime_change) {
    const QRectF after(QPointF(across(*change + 0.5), area.top()), area.bottomRight());
    QColor shade = theme.text;
    shade.setAlphaF(0.05F);
    if (after.isValid()) painter.fillRect(after, shade);
    painter.setPen(QPen(theme.line, 1, Qt::DashLine));
    painter.drawLine(after.topLeft(), after.bottomLeft());
    painter.setPen(theme.mutedText);
    painter.setFont(font());
    painter.drawText(after.topLeft() + QPointF(5, fontMetrics().ascent()), "new regime");
  }
  if (moment_.played > 0) {
    const double top = area.top() + fontMetrics().height();  // Clear of the label.
    painter.fillRect(QRectF(across(moment_.played), top, 1, area.bottom() - top), theme.line);
  }
}

}  // namespace assay::gui
