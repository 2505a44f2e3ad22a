#pragma once

#include <map>

#include "assay/graph/graph_summary.h"
#include "gui/figures/document_figures.h"

namespace assay::gui {

/// The graph as the window draws it, as one figure for each page that it needs. A large one comes
/// folded first.
std::vector<FigureRow> graphFigures(const GraphSummary& graph, std::map<NodeId, QString> tags);

}  // namespace assay::gui
