#pragma once

#include "assay/ops/lowering.h"

namespace assay {

/// The slices of `data` along `axis` that a vector of `indices` picks; negative ones count from
/// the end. The result keeps the axis order of `data`. An index outside the axis throws InputError
/// when the step runs.
Operand gather_along(Lowering& lowering, const Operand& data, int axis, const Operand& indices);

Operand gather_along(Lowering& lowering, const Operand& data, int axis, const Ints& indices);

}  // namespace assay
