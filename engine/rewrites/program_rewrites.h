#pragma once

#include <map>

#include "assay/graph/graph.h"
#include "engine/ops/program.h"

namespace assay {

/// Leaves an int8 layer's output quantised wherever only int8 layers read it, directly or through
/// max pooling, and all would round it alike. So no finite result changes.
void link_int8_layers(Program& program);

/// Merges each pointwise step into the only step that reads it, if that is pointwise too and of
/// the same shape, so that a chain makes one pass over memory. Returns, for each node that has no
/// step left, the node that does its work: the first of its chain.
std::map<NodeId, NodeId> fuse_pointwise_steps(Program& program);

/// Moves into a product with weights the addition that alone follows it, if the two sides lie alike
/// in memory. No result changes. `fused_into` gains the nodes that lose their steps.
void fuse_added_residuals(Program& program, std::map<NodeId, NodeId>& fused_into);

/// Ends a fusion that has emptied the steps that it took in. A node with a step left is not fused,
/// and one whose host has been taken in goes with it.
void drop_empty_steps(Program& program, std::map<NodeId, NodeId>& fused_into);

}  // namespace assay
