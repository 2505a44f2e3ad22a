#pragma once

#include "assay/precision/quantized_model.h"

namespace assay {

/// The layers in `work`, and the values that they would round, not yet calibrated. Where a Conv's
/// sums go straight into a residual or an activation, a node that shows them is added to `graph`.
QuantizedModel find_rounded_values(Graph& graph, const std::map<NodeId, NodeWork>& work);

}  // namespace assay
