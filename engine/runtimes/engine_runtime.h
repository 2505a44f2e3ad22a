#pragma once

#include "assay/runtimes/runtime.h"

namespace assay {

/// Assay's own kernels, in this process.
std::shared_ptr<Runtime> make_engine_runtime();

}  // namespace assay
