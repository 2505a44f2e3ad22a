#pragma once

#include <span>

#include "experiments/studies/experiment/comparison_text.h"
#include "experiments/studies/precision/precision_study.h"

namespace assay::gui {

/// One model's plans side by side, for the window and for reports.
struct RuntimesTable {
  ShownTable table;  ///< A row for each plan, in the order given.
  std::string note;  ///< What the rows have in common: the CPU, the budget and the kind of loss.
};

/// Reads only each result's criteria, metric, cost, runtime, verdict, chosen point and export.
RuntimesTable runtimesTable(std::span<const PrecisionResult* const> results);

}  // namespace assay::gui
