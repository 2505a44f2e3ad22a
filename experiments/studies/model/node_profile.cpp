#include "experiments/studies/model/node_profile.h"

#include "assay/core/timing.h"

namespace assay {

NodeProfiler::NodeProfiler(const Graph& graph, const Graph& simplified) {
  for_each_node(graph.nodes, [&](const Node& node, const Node* /*parent*/) {
    nodes_.resize(std::max<size_t>(nodes_.size(), node.id + 1));
    nodes_[node.id] = {node.id, node.name, node.op};
  });
  for_each_node(simplified.nodes, [&](const Node& host, const Node* /*parent*/) {
    for (const NodeId id : host.fused) nodes_[id].fused_into = host.id;
  });
}

void NodeProfiler::run(const Skeleton& skeleton, std::span<const Tensor> inputs,
                       std::span<Tensor> outputs) {
  const RunWork work = skeleton.work(inputs);
  for (const auto& [id, host] : work.fused_into) nodes_[id].fused_into = host;
  for (const auto& [id, ms] : skeleton.profile(inputs, outputs)) {
    Runs& runs = runs_[id];
    runs.ms.push_back(ms);
    if (const auto layer = work.layers.find(id); layer != work.layers.end()) {
      runs.gflops.push_back(2e-6 * static_cast<double>(layer->second.macs) / ms);
    }
  }
}

ModelProfile NodeProfiler::finish() const {
  ModelProfile profile{nodes_, {}};
  double total_ms = 0;
  for (const auto& [id, runs] : runs_) {
    NodeProfile& node = id < 0 ? profile.output_copies : profile.nodes[id];
    node.runs = std::ssize(runs.ms);
    node.time_ms = Timing::of(runs.ms).median_ms;
    if (!runs.gflops.empty()) node.gflops = Timing::of(runs.gflops).median_ms;
    node.fused_into.reset();  // Other shapes may have fused it.
    total_ms += node.time_ms * static_cast<double>(node.runs);
  }
  const auto set_share = [&](NodeProfile& node) {
    if (total_ms > 0) node.share = node.time_ms * static_cast<double>(node.runs) / total_ms;
  };
  set_share(profile.output_copies);
  for (NodeProfile& node : profile.nodes) {
    set_share(node);
    // A rewrite's host may itself have been merged into another kernel.
    if (node.fused_into && profile.nodes[*node.fused_into].fused_into) {
      node.fused_into = profile.nodes[*node.fused_into].fused_into;
    }
  }
  return profile;
}

}  // namespace assay
