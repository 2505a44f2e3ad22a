#include "gui/figures/planned_graph.h"

#include <set>

namespace assay::gui {

std::optional<GraphSummary> withChoicesApart(const GraphSummary& graph,
                                             const PrecisionReport& report) {
  const auto hasChoice = [&](const NodeSummary& node) {
    return report.nodes.contains(node.id) && !report.nodes.at(node.id).candidates.empty();
  };
  std::set<NodeId> brokenHosts;
  for (const NodeSummary& node : graph.nodes) {
    if (node.fused_into && hasChoice(node)) brokenHosts.insert(*node.fused_into);
  }
  if (brokenHosts.empty()) return std::nullopt;

  GraphSummary apart = graph;
  for (NodeSummary& node : apart.nodes) {
    if (!node.fused_into || !brokenHosts.contains(*node.fused_into)) continue;
    const NodeId host = *node.fused_into;
    node.fused_into.reset();
    if (hasChoice(node)) continue;
    // The Relu after an Add goes with the Add. Left in its host's box, it would close a loop.
    for (const NodeId before : node.predecessors) {
      const bool together = before == host || graph.nodes[before].fused_into == host;
      if (together && node.fused_into < before) node.fused_into = before;
    }
  }
  return apart;
}

}  // namespace assay::gui
