#include "gui/figures/race_chart.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

constexpr double kFloorUnderTolerance = 0.1;
constexpr double kLowestErrorFloor = 1e-16;
constexpr double kLeastPassesShown = 10;

/// As in a run's cost, less than a pass counts as one.
std::vector<QPointF> racePoints(const RunSummary& run, double floor, double mostPasses) {
  std::vector<QPointF> points;
  for (const CurvePoint& point : run.curve) {
    if (point.passes > mostPasses) break;
    if (point.passes <= 1) points.clear();
    points.emplace_back(std::max(point.passes, 1.0), std::max(point.error, floor));
  }
  return points;
}

}  // namespace

RaceChart::RaceChart() {
  setAccessibleName("Convergence");
  setEmptyText("The optimisers race here, on the problem on show.");
  setAxes({.label = "Passes over the data", .logarithmic = true},
          {.label = "Error", .logarithmic = true});
  setAnchor({1, 1});
}

void RaceChart::setMoment(const StreamMoment& now, std::span<const StreamMoment> earlier,
                          double share) {
  clearSeries();
  setFrame({});
  hideLegend(now.isStream());  // The chart of scores names them.
  const ProblemOutcome* problem = now.latest();
  if (problem == nullptr) return redraw();

  floor_ = std::max(kLowestErrorFloor, problem->tolerance * kFloorUnderTolerance);
  for (size_t i = 0; i < earlier.size() && !now.isStream(); ++i) {
    if (earlier[i].isStream()) continue;
    for (const RunSummary& run : earlier[i].latest()->runs) {
      const QString title = optimizerTitle(run.algorithm) + runSuffix(i);
      addPoints(addSeries(title, optimizerStyle(run.algorithm), Look::Faint),
                racePoints(run, floor_, qInf()));
    }
  }
  double longest = kLeastPassesShown;
  for (const RunSummary& run : problem->runs) longest = std::max(longest, run.passes);
  const double reached = share < 1 ? std::pow(longest, share) : qInf();
  for (const RunSummary& run : problem->runs) {
    const QString title = optimizerTitle(run.algorithm);
    addPoints(addSeries(title, optimizerStyle(run.algorithm), Look::Line),
              racePoints(run, floor_, reached));
  }
  addPoints(addSeries("Tolerance", "front", Look::Level),
            std::array{QPointF(1, problem->tolerance)});
  setFrame(QRectF(QPointF(1, floor_), QPointF(longest, 1)));
  redraw();
}

QString RaceChart::detailOf(int /*series*/, QPointF point) const {
  const bool floored = point.y() < floor_ || qFuzzyCompare(point.y(), floor_);
  return floored ? " passes (or a lower error)" : " passes";
}

}  // namespace assay::gui
