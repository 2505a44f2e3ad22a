#include "assay/rewrites/plan_nodes.h"

#include <algorithm>
#include <set>

#include "assay/rewrites/int8_links.h"
#include "assay/rewrites/layer_nodes.h"
#include "assay/rewrites/rewrites.h"

namespace assay {
namespace {

// What a runtime may move a DequantizeLinear past, merge into a layer, or drop.
bool lets_levels_through(const Node& node) {
  static constexpr std::array<std::string_view, 14> kOps{
      "Cast",    "DepthToSpace", "Dropout", "Expand", "Flatten", "Gather",    "Identity",
      "MaxPool", "Pad",          "Reshape", "Slice",  "Squeeze", "Transpose", "Unsqueeze"};
  return std::ranges::count(kOps, node.op) > 0;
}

std::set<ValueId> values_feeding_fp32_layers(const Graph& planned) {
  std::vector<const Node*> nodes;
  for_each_node(planned.nodes,
                [&](const Node& node, const Node* /*parent*/) { nodes.push_back(&node); });
  std::set<ValueId> feeding;
  for (auto next = nodes.rbegin(); next != nodes.rend(); ++next) {
    const Node& node = **next;
    const bool is_layer = node.op.starts_with("Conv") || node.op == "Gemm" || node.op == "MatMul";
    if (is_layer ? node.plan.scheme == Scheme::Fp32
                 : lets_levels_through(node) && feeding.contains(node.outputs[0])) {
      feeding.insert(node.input(0));
    }
  }
  return feeding;
}

class PlanSpeller {
 public:
  PlanSpeller(Graph& graph, const Plan& plan) : graph_(graph), planned_(simplified(graph)) {
    apply_plan(planned_, plan);
    feeding_ = values_feeding_fp32_layers(planned_);
    for_each_node(planned_.nodes, [&](const Node& node, const Node* /*parent*/) {
      if (node.plan.scheme != Scheme::Fp32) layers_[node.outputs[0]] = &node;
    });
  }

  // Simplifying keeps the values' numbers. So a layer goes where its output was made: after all
  // that it reads, and in place of the last node that it has taken in.
  void spell(std::vector<Node>& nodes) {
    std::vector<Node> spelled;
    for (Node& node : nodes) {
      for (Subgraph& branch : node.subgraphs) spell(branch.nodes);
      const auto layer = layers_.find(node.outputs.empty() ? kNoValue : node.outputs[0]);
      if (layer == layers_.end()) {
        spelled.push_back(std::move(node));
      } else {
        located_at(layer->second->label(), [&] { spell_layer(*layer->second, spelled); });
      }
    }
    nodes = std::move(spelled);
  }

 private:
  void spell_layer(const Node& layer, std::vector<Node>& nodes) {
    LayerContext context{.feeds_fp32_layer = feeding_.contains(layer.outputs[0])};
    const auto source = layers_.find(layer.input(0));
    if (source != layers_.end() && shares_levels(*source->second, layer)) {
      context.input_levels = levels_.at(layer.input(0));
    }
    NodeWriter writer(graph_, nodes, layer.name);
    levels_[layer.outputs[0]] = write_layer_nodes(writer, planned_, layer, context);
  }

  Graph& graph_;
  Graph planned_;
  std::set<ValueId> feeding_;
  // Both by the layer's output.
  std::map<ValueId, const Node*> layers_;
  std::map<ValueId, ValueId> levels_;
};

}  // namespace

Graph with_plan_as_nodes(Graph graph, const Plan& plan) {
  PlanSpeller(graph, plan).spell(graph.nodes);
  return graph;
}

}  // namespace assay
