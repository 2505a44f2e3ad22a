#pragma once

#include "experiments/studies/experiment/comparison.h"
#include "gui/report/report.h"

namespace assay::gui {

/// For each model of a precision study, a table of its plans with the runtime that measured each.
void addRuntimesSection(Report& report, const Comparison& comparison, const StudySummary& study);

}  // namespace assay::gui
