#pragma once

#include "assay/graph/graph_summary.h"
#include "experiments/studies/result_file.h"
#include "experiments/studies/table.h"

namespace assay {

/// Adds `inputs`, `outputs`, `unsupported_ops`, `notes` and `nodes` to a result.
void write_graph_fields(const GraphSummary& graph, Json& result);

/// The reverse, for use inside read_result_fields(). Every node id in the summary is valid.
GraphSummary read_graph_fields(const Json& result);

/// Throws InputError unless `field` is the id of one of `node_count` nodes.
NodeId read_node_id(const Json& field, size_t node_count);

/// Such as "1x8x4x4 1x2", with "?" for a shape that is not known.
std::string format_output_shapes(const NodeSummary& node);

/// Why it cannot run, or else such as "inside 4, fused into 7". Empty for most nodes.
std::string remark_on(const NodeSummary& node);
/// Of one run. Empty if some shape is not known.
std::optional<double> total_macs(const GraphSummary& graph);
/// One row for each node.
Table to_table(const GraphSummary& graph);

}  // namespace assay
