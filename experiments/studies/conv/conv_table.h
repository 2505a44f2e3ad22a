#pragma once

#include "experiments/studies/conv/conv_result.h"
#include "experiments/studies/table.h"

namespace assay {

/// A row for each layer and algorithm, and then the same for the map's cells.
Table to_table(const ConvResult& result);

}  // namespace assay
