#pragma once

#include "assay/precision/recommendation.h"
#include "gui/figures/graph_painter.h"

namespace assay::gui {

using NodeSchemes = std::map<NodeId, Scheme>;

/// What the graph's colours stand for, in the order that the view offers them.
enum class Colouring { Scheme, Loss, Cost, Speedup };

/// The recommended scheme of each node that has a choice.
NodeSchemes schemesOf(const PrecisionReport& report);

/// The same in another of the report's plans.
NodeSchemes schemesOf(const PrecisionReport& report, const PlanPoint& plan);

std::map<NodeId, QString> schemeTags(const NodeSchemes& schemes);

/// Each node's own figures in the scheme that `schemes` gives it. Empty for Colouring::Scheme.
std::optional<GraphScale> scaleOf(Colouring colouring, const PrecisionReport& report,
                                  const NodeSchemes& schemes);

}  // namespace assay::gui
