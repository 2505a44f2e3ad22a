#include "gui/figures/hit_rate_chart.h"

#include <QPainter>
#include <algorithm>

#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"

namespace assay::gui {
namespace {

constexpr size_t kRecentCheckpoints = 4;

std::vector<QPointF> hitRates(const CacheRun& run, const TraceSummary& trace,
                              HitRateChart::Window window) {
  std::vector<QPointF> rates(trace.checkpoints.size());
  for (size_t i = 0; i < rates.size(); ++i) {
    int64_t hits = run.hits_over_time[i];
    int64_t requests = trace.checkpoints[i];
    if (window == HitRateChart::Window::Recent && i >= kRecentCheckpoints) {
      hits -= run.hits_over_time[i - kRecentCheckpoints];
      requests -= trace.checkpoints[i - kRecentCheckpoints];
    }
    rates[i] = {static_cast<double>(trace.checkpoints[i]), percent_of(hits, requests)};
  }
  return rates;
}

}  // namespace

HitRateChart::HitRateChart() {
  setAccessibleName("Hit rate over time");
  setEmptyText("Each policy's hit rate is drawn here as the trace plays.");
  setAxes({.label = "Requests", .counts = true}, {"Hit rate", "%"});
}

void HitRateChart::setMoment(const CacheMoment& now, std::span<const CacheMoment> earlier,
                             Window window) {
  clearSeries();
  setFrame({});
  playhead_.reset();
  for (size_t i = 0; i < earlier.size(); ++i) {
    for (const CacheRun* run : earlier[i].runs()) {
      const QString title = policyText(run->policy) + runSuffix(i);
      addPoints(addSeries(title, toText(run->policy), Look::Faint),
                hitRates(*run, earlier[i].result->trace, window));
    }
  }
  // The axes fit the whole trace from the start, so that they hold still while it plays.
  double highest = 1;
  for (const CacheRun* run : now.runs()) {
    const TraceSummary& trace = now.result->trace;
    const std::vector<QPointF> rates = hitRates(*run, trace, window);
    const Look look = rates.size() == 1 ? Look::LineAndDots : Look::Line;
    addPoints(addSeries(policyText(run->policy), toText(run->policy), look),
              std::span(rates).first(now.played));
    highest = std::max(highest, std::ranges::max(rates, {}, &QPointF::y).y());
    setFrame(QRectF(0, 0, static_cast<double>(trace.requests), highest));
    if (now.requestsPlayed() < trace.requests) playhead_ = now.requestsPlayed();
  }
  redraw();
}

void HitRateChart::paintUnderlay(QPainter& painter) const {
  if (!playhead_) return;
  painter.fillRect(QRectF(pixelOf({*playhead_, 0}).x(), 0, 1, height()), Theme(palette()).line);
}

}  // namespace assay::gui
