#pragma once

// Layers whose weights are stored in groups or as 16-bit floats, and multiplied as floats.

#include "engine/ops/weighted_layer.h"

namespace assay {

/// Adds the steps of a layer in such a scheme. A product keeps its weights narrow. For any other
/// layer `emit_in_fp32` is called, with the floats that they stand for.
void emit_narrow_layer(Lowering& lowering, WeightedLayer layer,
                       const std::function<void(const WeightedLayer&)>& emit_in_fp32);

/// The rows of such a table that a vector of `indices` picks.
Operand look_up_narrow_rows(Lowering& lowering, const Operand& table, const Operand& indices);

}  // namespace assay
