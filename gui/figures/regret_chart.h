#pragma once

#include "gui/figures/stream_chart.h"

namespace assay::gui {

/// The running regrets of the fixed rule, the best single optimiser and the adaptive selector.
class RegretChart : public StreamChart {
 public:
  RegretChart();

  void setMoment(const StreamMoment& now, std::span<const StreamMoment> earlier);
};

}  // namespace assay::gui
