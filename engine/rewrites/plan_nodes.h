#pragma once

#include "assay/graph/graph.h"

namespace assay {

/// `graph`, as imported, with each layer that the plan quantises spelled out in standard nodes:
/// int8 and int16 between QuantizeLinear and DequantizeLinear, and dynamic as integer operators.
/// The nodes that those replace are left for the caller to drop. Throws InputError if the plan is
/// for another model, or lacks a layer's weights.
Graph with_plan_as_nodes(Graph graph, const Plan& plan);

}  // namespace assay
