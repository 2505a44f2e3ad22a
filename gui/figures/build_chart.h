#pragma once

#include "gui/figures/cache_moment.h"
#include "gui/figures/plot.h"

namespace assay::gui {

/// What a model's skeletons cost under each policy as the trace plays.
class BuildChart : public Plot {
 public:
  enum class Cost {
    Time,   ///< Spent building so far, in seconds.
    Memory  ///< Of the resident skeletons, in MiB.
  };

  BuildChart();

  void setMoment(const CacheMoment& moment, Cost cost);
};

}  // namespace assay::gui
