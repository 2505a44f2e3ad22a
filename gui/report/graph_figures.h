#pragma once

#include <map>

#include "assay/graph/graph_summary.h"
#include "gui/report/report.h"

namespace assay::gui {

/// Adds the graph as the window draws it, as one figure for each page that it needs.
void addGraph(Report& report, const GraphSummary& graph, std::map<NodeId, QString> tags);

}  // namespace assay::gui
