#include "assay/rewrites/plan_nodes.h"

#include <algorithm>
#include <set>

#include "assay/rewrites/int8_links.h"
#include "assay/rewrites/layer_nodes.h"
#include "assay/rewrites/rewrites.h"

namespace assay {
namespace {

bool is_one_of(const Node& node, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, node.op) > 0;
}

// ONNX Runtime moves DequantizeLinear along, and turns what it then finds before a QuantizeLinear
// into an integer operator. For a float layer that rounds the weights unasked, and some others give
// wrong results or do not load. These are the values that reach any node not known to be safe.
std::set<ValueId> values_to_shield(const Graph& planned) {
  std::vector<const Node*> nodes;
  std::set<ValueId> shielded;
  for_each_node(planned.nodes, [&](const Node& node, const Node* /*parent*/) {
    nodes.push_back(&node);
    for (const Subgraph& branch : node.subgraphs) {
      shielded.insert(branch.outputs.begin(), branch.outputs.end());
    }
  });
  for (auto next = nodes.rbegin(); next != nodes.rend(); ++next) {
    const Node& node = **next;
    bool is_safe = node.plan.scheme != Scheme::Fp32 || !node.subgraphs.empty() ||
                   is_one_of(node, {"GlobalAveragePool", "Shape", "Sigmoid"});
    if (is_one_of(node, {"Add", "Mul"})) {
      // With a constant it may do nothing, and be dropped.
      is_safe =
          planned.constant(node.input(0)) == nullptr && planned.constant(node.input(1)) == nullptr;
    }
    if (is_one_of(node, {"Concat", "Flatten", "Identity", "MaxPool", "Reshape", "Transpose"})) {
      is_safe = !shielded.contains(node.outputs[0]);
    }
    // A Conv's other input is a residual.
    if (!is_safe) {
      shielded.insert(node.inputs.begin(),
                      node.op == "Conv" ? node.inputs.begin() + 1 : node.inputs.end());
    }
  }
  return shielded;
}

class PlanSpeller {
 public:
  PlanSpeller(Graph& graph, const Plan& plan) : graph_(graph), planned_(simplified(graph)) {
    apply_plan(planned_, plan);
    shielded_ = values_to_shield(planned_);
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
    LayerContext context{.needs_shield = shielded_.contains(layer.outputs[0])};
    const auto source = layers_.find(layer.input(0));
    if (source != layers_.end() && shares_levels(*source->second, layer)) {
      context.input_levels = levels_.at(layer.input(0));
    }
    NodeWriter writer(graph_, nodes, layer.name);
    levels_[layer.outputs[0]] = write_layer_nodes(writer, planned_, layer, context);
  }

  Graph& graph_;
  Graph planned_;
  std::set<ValueId> shielded_;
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
