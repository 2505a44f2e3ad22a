#include "gui/figures/build_chart.h"

#include <algorithm>

#include "gui/figures/figure_text.h"

namespace assay::gui {

BuildChart::BuildChart() {
  setAccessibleName("Cost of the model's skeletons");
  setEmptyText("No skeletons have been built at this capacity.");
  hideLegend();
}

void BuildChart::setMoment(const CacheMoment& moment, Cost cost) {
  constexpr double kBytesPerMib = 1 << 20;
  clearSeries();
  setFrame({});
  setAxes({.label = "Requests", .counts = true},
          cost == Cost::Time ? PlotAxis{"Building so far", " s"} : PlotAxis{"Resident", " MiB"});
  for (const CacheRun* run : moment.runs()) {
    if (!run->skeletons) continue;
    const TraceSummary& trace = moment.result->trace;
    const SkeletonCosts& costs = *run->skeletons;
    std::vector<QPointF> points(std::min<size_t>(moment.played, costs.bytes_over_time.size()));
    for (size_t i = 0; i < points.size(); ++i) {
      points[i] = {static_cast<double>(trace.checkpoints[i]),
                   cost == Cost::Time
                       ? costs.build_ms_over_time[i] / 1000
                       : static_cast<double>(costs.bytes_over_time[i]) / kBytesPerMib};
    }
    addPoints(addSeries(policyText(run->policy), toText(run->policy), Look::Line), points);
    setFrame(QRectF(0, 0, static_cast<double>(trace.requests), 0));
  }
  redraw();
}

}  // namespace assay::gui
