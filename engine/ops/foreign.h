#pragma once

#include "engine/ops/operator.h"

namespace assay {

/// For a node that another runtime runs. Only a run can tell the layouts of its results, so it ends
/// a stage.
Operands lower_foreign(Lowering& lowering);

}  // namespace assay
