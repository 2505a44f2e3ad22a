#include <algorithm>
#include <utility>

#include "assay/rewrites/rewrites.h"
#include "engine/ops/weighted_layer.h"

namespace assay {
namespace {

bool is_residual_add(const Graph& graph, const Node& node) {
  const auto varies = [&](ValueId value) {
    return value != kNoValue && graph.constant(value) == nullptr;
  };
  return (node.op == "Add" || node.op == "Sum") && node.problem.empty() &&
         node.inputs.size() == 2 && node.outputs.size() == 1 &&
         std::ranges::all_of(node.inputs, varies);
}

bool takes_residual(const Graph& graph, const Node& node) {
  const Tensor* weights = graph.constant(node.input(1));
  return node.op == "Conv" && node.problem.empty() && node.outputs.size() == 1 &&
         weights != nullptr && weights->rank() > 2 && weights->shape()[1] > 1 &&
         node.input(kResidualInput) == kNoValue &&
         node.activation.kind == Activation::Kind::Identity;
}

}  // namespace

bool fuse_residuals(Graph& graph) {
  const std::vector<int> uses = graph.use_counts();
  const std::vector<int> producers = graph.producers();
  for (Node& add : graph.nodes) {
    if (!is_residual_add(graph, add)) continue;
    for (const size_t side : {0, 1}) {
      const ValueId value = add.inputs[side];
      if (producers[value] < 0 || uses[value] != 1) continue;
      Node& conv = graph.nodes[producers[value]];
      if (!takes_residual(graph, conv)) continue;
      conv.inputs.resize(kResidualInput, kNoValue);
      conv.inputs.push_back(add.inputs[1 - side]);
      conv.outputs = std::exchange(add.outputs, {});
      conv.fused.push_back(add.id);
      // It takes the Add's place, where the residual has been made.
      std::swap(conv, add);
      break;
    }
  }
  return std::erase_if(graph.nodes, [](const Node& node) { return node.outputs.empty(); }) > 0;
}

}  // namespace assay
