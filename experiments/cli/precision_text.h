#pragma once

#include <string>

#include "experiments/studies/precision/precision_study.h"

namespace assay {

/// What `assay precision` prints.
std::string describe_precision(const PrecisionResult& result);

}  // namespace assay
