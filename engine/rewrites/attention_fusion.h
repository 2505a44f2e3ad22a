#pragma once

#include <map>

#include "engine/ops/program.h"

namespace assay {

/// Makes one step of each product of two activations, its softmax, and the product that follows.
/// It takes in the scalings and the mask on the way, and the copies that repeat and merge the
/// heads. It works on steps, and so finds attention however a file spells it, but only where no
/// plan or output needs the values in between.
///
/// `fused_into` is as fuse_pointwise_steps() returned it, and gains the nodes that lose their
/// steps.
void fuse_attention(Program& program, std::map<NodeId, NodeId>& fused_into);

}  // namespace assay
