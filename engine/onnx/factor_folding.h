#pragma once

#include "engine/onnx/layer_writer.h"

namespace assay {

/// Where only products with one set of factors read a normalisation, its gain and bias divide by
/// those, so that they cost nothing in a run. `graph` is as imported, and `folded` has the same
/// values with their constants worked out. `values` is told what those products then read.
void fold_factors_into_norms(Graph& graph, const Graph& folded, const Plan& plan,
                             ValueWriter& values);

}  // namespace assay
