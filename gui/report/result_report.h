#pragma once

#include "experiments/studies/result_file.h"
#include "gui/report/report.h"

namespace assay::gui {

/// Of one study's result. Throws InputError if it is damaged.
Report reportOfResult(const Json& json);

/// Only the study's figures, for a report that has many results.
void addStudyFigures(Report& report, const Json& json);

}  // namespace assay::gui
