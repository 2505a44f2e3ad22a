#pragma once

#include "gui/figures/plot.h"
#include "gui/figures/stream_moment.h"

namespace assay::gui {

/// The optimisers' convergence curves on the problem on show, on logarithmic axes.
class RaceChart : public Plot {
 public:
  RaceChart();

  /// Draws the curves up to `share` of the way along the axis of passes. Earlier runs are drawn
  /// only for a single problem, since two streams have no problem in common.
  void setMoment(const StreamMoment& now, std::span<const StreamMoment> earlier, double share);

 protected:
  QString detailOf(int series, QPointF point) const override;

 private:
  double floor_ = 0;  ///< Lower errors, such as 0, are drawn here.
};

}  // namespace assay::gui
