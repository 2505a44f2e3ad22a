#pragma once

#include "assay/core/cpu.h"
#include "assay/core/parallel.h"

namespace assay {

/// What a kernel is prepared for. Its results depend on `isa` by rounding only, and not at all
/// on `threads`.
struct Target {
  Isa isa = best_isa();
  int threads = available_threads();  ///< The most that a kernel uses; small ones use fewer.
};

}  // namespace assay
