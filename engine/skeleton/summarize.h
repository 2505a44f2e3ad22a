#pragma once

#include "assay/graph/graph_summary.h"
#include "assay/skeleton/input_layouts.h"

namespace assay {

/// Describes an imported graph: shapes, MACs, and what compiling would fold and fuse. It goes as
/// far as it can past open shapes and nodes that cannot run, and packs no weights.
GraphSummary summarize(const Graph& graph, const AssumedLayouts& inputs);

}  // namespace assay
