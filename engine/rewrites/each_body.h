#pragma once

#include <functional>

#include "assay/graph/graph.h"

namespace assay {

/// For each value, whether a node of the graph or of its branches makes it.
std::vector<bool> values_made_in(const Graph& graph);

/// Applies `rewrite` to the graph, and then to each branch, outermost first. A branch is handed
/// over as a graph of its own, whose inputs are the outer values that it reads, so the cost is that
/// of the branch and not of the whole model. `rewrite` must keep the ids of values.
void rewrite_each_body(Graph& graph, const std::function<void(Graph&)>& rewrite);

}  // namespace assay
