#include "engine/skeleton/quantized_summary.h"

#include <algorithm>
#include <map>

#include "engine/ops/narrow_types.h"

namespace assay {
namespace {

NodeId outermost_host(const std::vector<NodeSummary>& nodes, NodeId id) {
  // A node's parts have its id, so hosts can form a ring.
  for (size_t steps = 0; nodes[id].fused_into && steps < nodes.size(); ++steps)
    id = *nodes[id].fused_into;
  return id;
}

void mark_conversions(const Graph& file, std::vector<NodeSummary>& nodes) {
  std::vector<bool> is_scaling(file.values.size());  // Scales found in the run, and integer sums.
  for_each_node(file.nodes, [&](const Node& node) {
    NodeSummary& summary = nodes[node.id];
    if (summary.folded || !node.problem.empty() || node.outputs.empty()) return;
    const bool scales =
        node.is_one_of({"Cast", "Mul"}) &&
        std::ranges::any_of(node.reads(), [&](ValueId id) { return is_scaling[id]; });
    const bool finds_range = node.op == "DynamicQuantizeLinear";
    summary.converts = scales || finds_range || node.quantizes() || node.dequantizes();
    const ValueId made = finds_range && node.outputs.size() > 1 ? node.outputs[1] : node.outputs[0];
    if (made != kNoValue &&
        (finds_range || node.op.ends_with("Integer") || (scales && node.op == "Cast")))
      is_scaling[made] = true;
  });
}

// A conversion may come first in a fused chain, and the box would then bear its name.
void take_hosts_from_conversions(std::vector<NodeSummary>& nodes) {
  std::map<NodeId, NodeId> heirs;
  for (NodeSummary& node : nodes) {
    if (node.converts || !node.fused_into || !nodes[*node.fused_into].converts) continue;
    node.fused_into = heirs.emplace(*node.fused_into, node.id).first->second;
    if (node.fused_into == node.id) node.fused_into.reset();
  }
}

// Between 8-bit values on all sides, as an Add or a pool is inside an integer region.
void mark_region_nodes(const Graph& file, std::vector<NodeSummary>& nodes) {
  std::vector<bool> is_bytes(file.values.size());  // Or floats that have just been bytes.
  std::vector<bool> is_rounded(file.values.size());
  const auto has_bytes = [&](const Node& conversion) {
    const Tensor* zero_point = file.constant(conversion.input(2));
    return zero_point != nullptr && element_bytes(zero_point->dtype()) == 1 &&
           find_narrow_type(file.values[conversion.input(2)].stated_element) == nullptr;
  };
  for_each_node(file.nodes, [&](const Node& node) {
    if (node.quantizes() && node.input(0) != kNoValue && has_bytes(node))
      is_rounded[node.input(0)] = true;
  });
  for_each_node(file.nodes, [&](const Node& node) {
    if (node.outputs.empty() || node.outputs[0] == kNoValue || node.input(0) == kNoValue) return;
    if (node.dequantizes() && has_bytes(node)) is_bytes[node.outputs[0]] = true;
    NodeSummary& summary = nodes[node.id];
    const bool has_float_weights =
        is_layer_op(node.op) && (node.input(1) == kNoValue || !is_bytes[node.input(1)]);
    const bool is_between =
        is_bytes[node.input(0)] && is_rounded[node.outputs[0]] && !has_float_weights;
    if (!summary.converts && !summary.folded && !summary.file_scheme &&
        (is_between || node.op.find("QLinear") != std::string::npos))
      summary.file_scheme = scheme_of_bytes(RangeSource::Calibrated);
  });
}

}  // namespace

void add_file_quantization(const Graph& file, const Graph& rewritten,
                           std::vector<NodeSummary>& nodes) {
  for_each_node(rewritten.nodes, [&](const Node& node) {
    if (is_quantized(node.plan.scheme)) nodes[node.id].file_scheme = node.plan.scheme;
  });
  mark_conversions(file, nodes);
  mark_region_nodes(file, nodes);
  take_hosts_from_conversions(nodes);
  for_each_node(file.nodes, [&](const Node& node) {
    NodeSummary& summary = nodes[node.id];
    if (!summary.converts) return;
    summary.fused_into.reset();
    // Integer sums come first among what a Mul reads, and their scale after.
    for (const NodeId before : summary.predecessors) {
      if (!summary.fused_into && !nodes[before].folded && nodes[before].parent == summary.parent)
        summary.fused_into = outermost_host(nodes, before);
    }
  });
  for (NodeSummary& node : nodes) {
    if (node.fused_into) node.fused_into = outermost_host(nodes, node.id);
    if (node.fused_into == node.id) node.fused_into.reset();
  }
}

}  // namespace assay
