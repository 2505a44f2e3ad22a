#pragma once

#include "gui/figures/cache_moment.h"
#include "gui/figures/plot.h"

namespace assay::gui {

/// Each policy's hit rate as a trace plays, under Belady's. Series are titled by policyText().
class HitRateChart : public Plot {
 public:
  enum class Window {
    SoFar,  ///< Since the first request.
    Recent  ///< Over the last fiftieth of the trace or so, which shows scans and drifts.
  };

  HitRateChart();

  /// `earlier` are drawn whole and faint, titled as in "LRU (run 1)".
  void setMoment(const CacheMoment& now, std::span<const CacheMoment> earlier, Window window);

 protected:
  void paintUnderlay(QPainter& painter) const override;

 private:
  std::optional<double> playhead_;
};

}  // namespace assay::gui
