#pragma once

#include <set>

#include "gui/figures/graph_diagram.h"

namespace assay::gui {

using Scopes = std::set<QString>;

/// The scopes worth folding: those with several boxes, but not most of the graph's.
Scopes foldableScopes(const GraphDiagram& whole);

/// `whole` with one box for each of the outermost of `scopes`. A scope that a path leaves and
/// enters again takes a box for each visit, so that every edge still runs downwards. An unsupported
/// node is never folded away. It lays the graph out, so call it in a job.
GraphDiagram foldScopes(const GraphDiagram& whole, const Scopes& scopes);

}  // namespace assay::gui
