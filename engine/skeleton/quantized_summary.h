#pragma once

#include <vector>

#include "assay/graph/graph.h"
#include "assay/graph/graph_summary.h"

namespace assay {

/// Marks the schemes of a quantised file's nodes, and gives each conversion to the node whose
/// result it converts. `rewritten` is the simplified `file`, whose fusions `nodes` have already.
void add_file_quantization(const Graph& file, const Graph& rewritten,
                           std::vector<NodeSummary>& nodes);

}  // namespace assay
