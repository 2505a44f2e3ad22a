#pragma once

#include "experiments/studies/simulate/simulate_study.h"
#include "gui/figures/plot.h"

namespace assay::gui {

/// For the underlay of a plot whose x counts a run's requests or problems: a line at each change,
/// with its label where there is room.
void paintChanges(QPainter& painter, const Plot& plot, std::span<const Change> changes);

/// The read-out for those near `x`. Empty if there are none.
QString changesNear(const Plot& plot, std::span<const Change> changes, double x);

/// Its policy, and when it started if that was late.
QString simulatedCacheText(const SimulatedCache& cache);

/// Each cache's recent hit rate through a simulation. Series are titled by policyText().
class SimulationChart : public Plot {
 public:
  SimulationChart();

  /// Null empties it.
  void setResult(const SimulateResult* result);

  const std::vector<Change>& changes() const { return changes_; }

 protected:
  void paintUnderlay(QPainter& painter) const override { paintChanges(painter, *this, changes_); }
  QString underlayAt(QPointF point) const override {
    return changesNear(*this, changes_, point.x());
  }

 private:
  std::vector<Change> changes_;
};

}  // namespace assay::gui
