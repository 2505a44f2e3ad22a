#pragma once

#include "experiments/studies/precision/precision_study.h"
#include "experiments/studies/table.h"

namespace assay {

/// One row for each node.
Table to_table(const PrecisionResult& result);

}  // namespace assay
