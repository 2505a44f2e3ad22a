#pragma once

#include "assay/graph/graph.h"

namespace assay {

/// Rewrites QLinearConv, MatMulInteger with its scaling and their like as the float operator
/// between DequantizeLinear and QuantizeLinear, so that a quantised file has one form. The nodes
/// that this leaves unread are for the caller to drop. An operator whose scales vary stays as it
/// is.
void spell_integer_operators(Graph& graph);

}  // namespace assay
