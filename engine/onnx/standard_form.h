#pragma once

#include "assay/graph/graph.h"

namespace assay {

/// The oldest opset that is written: the first with 16-bit levels.
inline constexpr int kExportOpset = 21;

/// Spells out what importing kept of older operators in forms of its own, so that every node is
/// valid from kExportOpset on. `opset` is that of the file. Nodes that no output needs are dropped.
Graph in_standard_form(Graph graph, int opset);

}  // namespace assay
