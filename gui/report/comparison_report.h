#pragma once

#include "experiments/studies/experiment/comparison.h"
#include "gui/report/report.h"

namespace assay::gui {

/// It reads some trials' files, to draw their figures. One that has gone gets a note instead.
Report reportOfComparison(const Comparison& comparison);

}  // namespace assay::gui
