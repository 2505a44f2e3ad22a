#pragma once

#include "experiments/studies/cache/cache_result.h"
#include "experiments/studies/table.h"

namespace assay {

/// A row for each run that was asked for, then one for each way of rounding that was judged.
Table to_table(const CacheResult& result);

}  // namespace assay
