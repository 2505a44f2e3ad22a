#include <utility>

#include "assay/graph/graph_summary.h"
#include "assay/rewrites/rewrites.h"
#include "engine/rewrites/node_writer.h"
#include "engine/rewrites/rounded_residuals.h"

namespace assay {
namespace {

// In floats throughout, since these fuse into one pass.
ValueId write_rounding(NodeWriter& writer, ValueId x, const ChannelQuantization& rounding,
                       int trailing_axes = 0) {
  const auto number = [&](auto value) {
    return writer.constant("rounding", Tensor::from_scalar(static_cast<float>(value)));
  };
  const auto& [quantization, factors] = rounding;
  const ValueId scale =
      factors.empty()
          ? number(quantization.scale)
          : per_channel_constant(writer, "rounding",
                                 Tensor::from_values(rounding.steps(std::ssize(factors))),
                                 trailing_axes);
  const ValueId steps = writer.add("Round", {writer.add("Div", {x, scale})});
  const ValueId clipped = writer.add("Clip", {steps, number(-quantization.zero_point),
                                              number(kQuantizedMax - quantization.zero_point)});
  return writer.add("Mul", {clipped, scale});
}

// The engine has integer kernels only for layers, so here a region's other nodes run in floats
// between roundings, which gives the same values.
void write_between_roundings(Graph& graph, Node node, const NodePlan& plan,
                             std::vector<Node>& nodes) {
  if (plan.operands.size() > node.inputs.size() || is_layer_op(node.op)) {
    refuse("{}: its plan is for another kind of node", node.label());
  }
  NodeWriter writer(graph, nodes, node);
  for (size_t index = 0; index < plan.operands.size(); ++index) {
    if (!plan.operands[index] || node.inputs[index] == kNoValue) continue;
    node.inputs[index] = write_rounding(writer, node.inputs[index], {*plan.operands[index]});
  }
  // A Split only picks among values that are rounded already.
  if (!plan.output || node.outputs.size() > 1) {
    nodes.push_back(std::move(node));
    return;
  }
  const ValueId output = node.outputs[0];
  write_rounding(writer, writer.add_redirected(std::move(node)), {*plan.output});
  writer.finish(output);
}

void apply_to_nodes(Graph& graph, std::vector<Node>& nodes, const Plan& plan) {
  std::vector<Node> planned;
  planned.reserve(nodes.size());
  for (Node& node : nodes) {
    for (Subgraph& branch : node.subgraphs) apply_to_nodes(graph, branch.nodes, plan);
    for (const NodeId id : node.fused) {
      if (!plan.nodes.contains(id) || !plan.nodes.at(id).joins_region()) continue;
      refuse("{}: the plan rounds the values of a node that has been fused into it", node.label());
    }
    auto entry = plan.nodes.find(node.id);
    if (entry != plan.nodes.end() && (node.is_quantized_by_file || node.is_part)) {
      if (is_quantized(entry->second.scheme))
        refuse("{}: the model has quantised it already", node.label());
      entry = plan.nodes.end();
    }
    if (entry != plan.nodes.end() && entry->second.joins_region() && node.op != "MatMul") {
      write_between_roundings(graph, std::move(node), entry->second, planned);
      continue;
    }
    if (entry != plan.nodes.end()) node.plan = entry->second;
    planned.push_back(std::move(node));
  }
  nodes = std::move(planned);
}

void round_residuals(Graph& graph, std::vector<Node>& nodes,
                     const std::map<ValueId, RoundedResidual>& residuals) {
  std::vector<Node> written;
  for (Node& node : nodes) {
    for (Subgraph& branch : node.subgraphs) round_residuals(graph, branch.nodes, residuals);
    if (!node.outputs.empty() && residuals.contains(node.outputs[0])) {
      const auto& [input, rounding, trailing_axes] = residuals.at(node.outputs[0]);
      NodeWriter writer(graph, written, node);
      node.inputs[input] = write_rounding(writer, node.inputs[input], rounding, trailing_axes);
    }
    written.push_back(std::move(node));
  }
  nodes = std::move(written);
}

}  // namespace

void apply_plan(Graph& graph, const Plan& plan) {
  if (!plan.model_hash.empty() && plan.model_hash != graph.hash) {
    refuse("the plan was made for another model");
  }
  apply_to_nodes(graph, graph.nodes, plan);
  round_residuals(graph, graph.nodes, find_rounded_residuals(graph));
}

}  // namespace assay
