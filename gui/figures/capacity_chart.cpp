#include "gui/figures/capacity_chart.h"

#include <qcustomplot.h>

#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"

namespace assay::gui {
namespace {

constexpr double kCapacityBandPixels = 14;

QPointF capacityPoint(const CacheRun& run) {
  return {static_cast<double>(run.capacity), run.hit_percent()};
}

}  // namespace

CapacityChart::CapacityChart() {
  setAccessibleName("Hit rate against capacity");
  setEmptyText("Each policy's hit rate at other capacities appears here.");
  const PlotAxis entries{.linearUpTo = 1};
  setAxes(entries, {"Hit rate", "%"});
  canvas().xAxis->setLabel("Capacity, in entries");
  // Ticks at powers of two, in place of the axis's own round numbers.
  const auto ticks = QSharedPointer<QCPAxisTickerText>::create();
  for (int64_t capacity = 1; capacity < std::numeric_limits<int>::max(); capacity *= 2) {
    const bool labelled = capacity <= 1024 || std::countr_zero<uint64_t>(capacity) % 4 == 0;
    if (labelled) ticks->addTick(entries.position(capacity), QString::number(capacity));
  }
  canvas().xAxis->setTicker(ticks);
}

void CapacityChart::setMoment(const CacheMoment& now, std::span<const CacheMoment> earlier) {
  clearSeries();
  marked_ = now.capacity;
  for (size_t i = 0; i < earlier.size(); ++i) {
    addCurves(earlier[i], runSuffix(i), Look::Faint);
  }
  addCurves(now, {}, Look::LineAndDots);
  if (now.result && now.result->advice) {
    const CacheAdvice& advice = *now.result->advice;
    const QPointF point = capacityPoint(*now.result->find_run(advice.policy, advice.capacity));
    addPoints(addSeries(kRecommended, toText(advice.policy), Look::Markers), {&point, 1});
  }
  setAnchor({static_cast<double>(std::max<int64_t>(marked_, 1)), 0});
  redraw();
}

void CapacityChart::addCurves(const CacheMoment& moment, const QString& suffix, Look look) {
  for (const CacheRun* shown : moment.runs()) {
    const bool level = shown->capacity == 0;
    if (level && look == Look::Faint) continue;
    std::vector<QPointF> points;
    for (const CacheRun* run : moment.result->all_runs()) {
      if (run->policy == shown->policy) points.push_back(capacityPoint(*run));
    }
    addPoints(addSeries(policyText(shown->policy) + suffix, toText(shown->policy),
                        level ? Look::Level : look),
              points);
  }
}

void CapacityChart::paintUnderlay(QPainter& painter) const {
  if (marked_ == 0) return;
  const double left = pixelOf({static_cast<double>(marked_), 0}).x() - kCapacityBandPixels / 2;
  painter.fillRect(QRectF(left, 0, kCapacityBandPixels, height()), Theme(palette()).grid);
}

}  // namespace assay::gui
