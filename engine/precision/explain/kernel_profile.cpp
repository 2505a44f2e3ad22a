// What the runtime made of the chosen plan: which kernel does each node's work, and in what time.

#include <algorithm>
#include <set>
#include <utility>

#include "engine/precision/explain/decision_log.h"

namespace assay {
namespace {

NodeId host_among(const std::map<NodeId, NodeId>& hosts, NodeId id) {
  return hosts.contains(id) ? hosts.at(id) : id;
}

// A kernel that does the work of several nodes is the layer's.
NodeId kernel_owner(const GraphSummary& graph, const std::map<NodeId, NodeId>& hosts,
                    const KernelProfile& kernel, PrecisionReport& report) {
  const auto layer =
      std::ranges::find_if(kernel.nodes, [&](NodeId id) { return graph.nodes[id].is_layer(); });
  const NodeId named = layer == kernel.nodes.end() ? kernel.nodes[0] : *layer;
  // A runtime may name a layer's kernel after the last node that it has taken in.
  const NodeSummary& host = graph.nodes[host_among(hosts, named)];
  const bool is_hosts = host.is_layer() && report.nodes[host.id].runs_as.empty() &&
                        kernel.kernel.find(host.op) != std::string::npos;
  return is_hosts ? host.id : named;
}

}  // namespace

void explain_kernels(const GraphSummary& graph, const std::map<NodeId, NodeId>& hosts,
                     std::span<const KernelProfile> kernels, PrecisionReport& report) {
  std::map<NodeId, NodeId> absorbed;
  std::set<NodeId> owners;
  // Runtimes name no node for a change of layout. As in the costs, it is for the kernel that runs
  // next, or else for the last.
  std::vector<size_t> unplaced;
  std::optional<NodeId> latest;
  const auto place_at_latest = [&] {
    for (const size_t index : std::exchange(unplaced, {}))
      report.conversions[index].nodes = {*latest};
  };
  for (const KernelProfile& kernel : kernels) {
    const double time_ms = Timing::of(kernel.repetitions_ms).median_ms;
    if (kernel.converts) {
      const std::set<NodeId> served(kernel.nodes.begin(), kernel.nodes.end());
      if (served.empty()) unplaced.push_back(report.conversions.size());
      report.conversions.push_back({kernel.kernel, {served.begin(), served.end()}, time_ms});
    } else if (kernel.nodes.empty()) {
      report.untraced_ms += time_ms;
    } else {
      const NodeId owner = kernel_owner(graph, hosts, kernel, report);
      PrecisionRecommendation& node = report.nodes[owner];
      node.runs_as += (node.runs_as.empty() ? "" : " + ") + kernel.kernel;
      node.profiled_ms = node.profiled_ms.value_or(0) + time_ms;
      owners.insert(owner);
      for (const NodeId id : kernel.nodes) absorbed.emplace(id, owner);
      latest = owner;
      place_at_latest();
    }
  }
  if (latest) place_at_latest();
  for (auto& [id, node] : report.nodes) {
    if (owners.contains(id)) continue;
    const NodeId host = absorbed.contains(id) ? absorbed[id] : host_among(hosts, id);
    node.runs_as = owners.contains(host) ? fmt::format("fused into \"{}\"", graph.nodes[host].name)
                                         : "no kernel listed";
  }
}

}  // namespace assay
