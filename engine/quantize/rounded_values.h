#pragma once

#include "assay/quantize/quantized_model.h"

namespace assay {

/// The nodes that can be quantised, and the values that they would round, not yet calibrated. Where
/// a Conv's sums go straight into a residual or an activation, a node that shows them is added to
/// `graph`, which has been simplified.
QuantizedModel find_rounded_values(Graph& graph, const QuantizingOptions& options);

}  // namespace assay
