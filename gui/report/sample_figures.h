#pragma once

#include "experiments/studies/result_file.h"
#include "gui/report/report.h"

namespace assay::gui {

/// Adds the first prepared images of any result that has them.
void addSampleFigures(Report& report, const Json& json);

}  // namespace assay::gui
