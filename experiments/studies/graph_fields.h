// A model's graph in a result and in its Document.
#pragma once

#include "assay/graph/graph_summary.h"
#include "experiments/document/document.h"
#include "experiments/schema/fields.h"

namespace assay {

/// Adds `inputs`, `outputs`, `unsupported_ops`, `notes` and `nodes` to a result. `more` adds a
/// study's own fields to each node. After reading, every node id in the summary is valid.
void graph_fields(Fields& f, GraphSummary& graph,
                  const std::function<void(Fields&, NodeId)>& more = {});

/// Throws InputError unless `id` is that of one of the graph's nodes.
void require_node(const GraphSummary& graph, NodeId id);

/// Such as "1x8x4x4 1x2", with "?" for a shape that is not known.
std::string format_output_shapes(const NodeSummary& node);

/// Why it cannot run, or else such as "inside 4, fused into 7". Empty for most nodes.
std::string remark_on(const NodeSummary& node);
/// Of one run. Empty if some shape is not known.
std::optional<double> total_macs(const GraphSummary& graph);
/// Empty for a node with none.
Cell macs_cell(const NodeSummary& node);

/// One row for each node, for CSV.
Table graph_data(const GraphSummary& graph);

}  // namespace assay
