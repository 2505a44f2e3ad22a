#pragma once

#include "assay/rewrites/node_writer.h"

namespace assay {

/// What a layer's nodes depend on, of the graph around it.
struct LayerContext {
  ValueId input_levels = kNoValue;  ///< Its input as levels, if the layer before has made them.
  bool needs_shield = false;        ///< Its output must not come straight from a DequantizeLinear.
};

/// Writes one quantised layer of a simplified graph, and what was fused into it, as standard nodes.
/// Returns the value that holds its output as levels, or kNoValue if none does.
ValueId write_layer_nodes(NodeWriter& writer, const Graph& planned, const Node& layer,
                          const LayerContext& context);

}  // namespace assay
