#pragma once

// What a precision result has to say about each node, in the terms that a graph's picture draws.

#include "assay/precision/recommendation.h"
#include "gui/figures/graph_picture.h"

namespace assay::gui {

using NodeSchemes = std::map<NodeId, Scheme>;

/// What the graph's colours stand for, in the order that the view offers them.
enum class Colouring { Scheme, Loss, Cost, Speedup, Profile };

/// Each node's own figures in the scheme that `schemes` gives it, for Loss, Cost or Speedup.
GraphScale figureScale(Colouring colouring, const PrecisionReport& report,
                       const NodeSchemes& schemes);

/// For an analysis that is still running: the loss of each node so far in the fixed rule's scheme,
/// or else in its first quantised one. Empty until there is any.
std::optional<GraphScale> sensitivityScale(const PrecisionReport& report);

/// The time of all the kernels in the runtime's profile of the chosen plan, or 0 if there is none.
double profiledMs(const PrecisionReport& report);

/// Each box's share of that. `whole` says which nodes share a box.
GraphScale profileScale(const PrecisionReport& report, const GraphDiagram& whole);

/// Each conversion, at the first box that it serves. Those that serve none are left out.
std::map<NodeId, std::vector<ConversionMark>> conversionMarks(const PrecisionReport& report,
                                                              const GraphDiagram& whole);

/// What each node ran as, and in what time.
std::map<NodeId, QString> kernelDetails(const GraphSummary& graph, const PrecisionReport& report);

}  // namespace assay::gui
