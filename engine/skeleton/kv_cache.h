#pragma once

#include <vector>

#include "assay/graph/graph.h"

namespace assay {

/// One tensor of a decoder's key-value cache: the input that takes it, and the output that gives it
/// back with the new tokens added.
struct CachePair {
  ValueId past;
  ValueId present;
};

/// In the order of the inputs, and none for a model without a cache. ONNX does not mark a cache, so
/// they are found by name: `past_key_values.0.key` goes with `present.0.key`, and `past_0` with
/// `present_0`.
std::vector<CachePair> cache_pairs(const Graph& graph);

}  // namespace assay
