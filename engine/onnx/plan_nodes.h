#pragma once

#include "assay/onnx/file_facts.h"

namespace assay {

/// Spells out, in `graph` as it was imported, each node that the plan quantises, in the dialect of
/// the plan's runtime. The nodes that those replace are left for the caller to drop. Returns the
/// oldest opset that has the new nodes. Throws InputError if the plan lacks a layer's weights.
int write_plan_nodes(Graph& graph, FileFacts& facts, const Plan& plan);

}  // namespace assay
