#pragma once

// Which tensors of a converted model stand for which of its original's. Quantisers keep a tensor's
// name, or add to it. Where a tool has kept none, the layers are paired in their order.

#include <vector>

#include "assay/graph/graph.h"

namespace assay {

struct TensorMatch {
  /// In the original: the layer whose result this is, or else the node that makes it.
  const Node* node;
  ValueId original;
  /// In the other model. There are several where each reader has a dequantiser of its own.
  std::vector<ValueId> others;
};

/// The matches, in the order in which the original makes them. It must outlive them.
///
/// A layer answers for the rounding of its own result. So `other` gains nodes, such that each of
/// its matched values is a float as the next layer sees it: dequantised, or rounded to 16 bits.
std::vector<TensorMatch> match_tensors(const Graph& original, Graph& other);

/// The layers that a runtime would have to fuse with their dequantisers to run them on integers.
std::vector<NodeId> layers_between_dequantizers(const Graph& graph);

}  // namespace assay
