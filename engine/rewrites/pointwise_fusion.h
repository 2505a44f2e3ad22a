#pragma once

#include <map>

#include "assay/ops/program.h"

namespace assay {

/// Merges each pointwise step into the only step that reads it, if that is pointwise too and of
/// the same shape, so that a chain makes one pass over memory. Returns, for each node that has no
/// step left, the node that does its work: the first of its chain.
std::map<NodeId, NodeId> fuse_pointwise_steps(Program& program);

}  // namespace assay
