#pragma once

#include "gui/figures/cache_moment.h"
#include "gui/figures/plot.h"

namespace assay::gui {

/// Each policy's hit rate over the whole trace, against capacity. A band marks the moment's.
class CapacityChart : public Plot {
 public:
  static constexpr auto kRecommended = "Recommended";

  CapacityChart();

  /// `earlier` are drawn faint, as in HitRateChart.
  void setMoment(const CacheMoment& now, std::span<const CacheMoment> earlier);

 protected:
  void paintUnderlay(QPainter& painter) const override;

 private:
  void addCurves(const CacheMoment& moment, const QString& suffix, Look look);

  int64_t marked_ = 0;
};

}  // namespace assay::gui
