#pragma once

#include "experiments/studies/result_file.h"
#include "gui/report/report.h"

// Each adds one study's figures and then its tables. They throw InputError for a damaged result.

namespace assay::gui {

void addInspectSections(Report& report, const Json& json);
void addInferSections(Report& report, const Json& json);
void addPrecisionSections(Report& report, const Json& json);
void addConvSections(Report& report, const Json& json);
void addCacheSections(Report& report, const Json& json);
void addOptimizeSections(Report& report, const Json& json);
void addAnalyzeSections(Report& report, const Json& json);

/// In place of the digest's bare numbers: the speed-up has its noise, and names its runtime.
std::vector<Report::KeyFigure> precisionKeyFigures(const Json& json);

}  // namespace assay::gui
