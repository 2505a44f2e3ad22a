#pragma once

#include <vector>

#include "assay/graph/graph.h"

namespace assay {

/// The initializers of an imported model and then its Constant nodes, those of subgraphs included.
/// Each has a `constant`, or else a `problem` that says why Assay cannot hold it.
std::vector<Value> stored_weights(const Graph& graph);

}  // namespace assay
