#pragma once

#include <optional>

#include "assay/graph/graph_summary.h"
#include "assay/precision/recommendation.h"

namespace assay::gui {

/// A summary fuses nodes as Assay's engine does. Another runtime may run one of those alone, such
/// as a residual Add, with a scheme of its own, and then it needs its own box to be seen and
/// pinned. Returns the graph with such nodes set apart, or nothing if there are none.
std::optional<GraphSummary> withChoicesApart(const GraphSummary& graph,
                                             const PrecisionReport& report);

}  // namespace assay::gui
