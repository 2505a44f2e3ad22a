#pragma once

#include "experiments/studies/precision/precision_study.h"

namespace assay::gui {

/// The options that a result's provenance records, to be run on this machine. The commands of a
/// worker and a timer are left out, since opening a file must not lead to running one. Throws
/// InputError.
PrecisionOptions savedOptions(const PrecisionResult& result);

}  // namespace assay::gui
