#pragma once

#include <span>

#include "experiments/studies/result_file.h"
#include "gui/report/report.h"

namespace assay::gui {

/// Of one study's result. Throws InputError if it is damaged.
Report reportOfResult(const Json& json);

/// Only the study's figures, for a report that has many results.
void addStudyFigures(Report& report, const Json& json);

/// Adds a table of the distinct inputs, with their hashes.
void addInputs(Report& report, std::span<const InputFile> inputs);

}  // namespace assay::gui
