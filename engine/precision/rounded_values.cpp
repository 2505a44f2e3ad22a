#include "assay/precision/rounded_values.h"

#include <algorithm>

#include "assay/ops/weighted_layer.h"

namespace assay {
namespace {

Interval useful_sums(const Node& conv) {
  const Activation& activation = conv.activation;
  Interval useful = RoundedValue{}.useful;
  if (conv.input(kResidualInput) != kNoValue) return useful;
  if (activation.kind == Activation::Kind::HardSwish) useful.low = -3;
  if (activation.kind == Activation::Kind::HardSigmoid && activation.alpha > 0) {
    useful = {-activation.beta / activation.alpha, (1 - activation.beta) / activation.alpha};
  }
  return useful;
}

class ValueFinder {
 public:
  ValueFinder(Graph& graph, const std::map<NodeId, NodeWork>& work) : graph_(graph), work_(work) {}

  QuantizedModel find() && {
    walk(graph_.nodes);
    return std::move(model_);
  }

 private:
  void walk(std::vector<Node>& nodes) {
    std::vector<Node> added;
    for (Node& node : nodes) {
      for (Subgraph& branch : node.subgraphs) walk(branch.nodes);
      // These only pick among their input's elements, and so can keep its grid.
      if ((node.op == "MaxPool" || node.op == "Identity" || node.op == "Dropout") &&
          conv_outputs_.contains(node.input(0))) {
        conv_outputs_[node.outputs[0]] = conv_outputs_[node.input(0)];
      }
      if (work_.contains(node.id)) add_layer(node, added);
    }
    nodes.insert(nodes.end(), added.begin(), added.end());
  }

  void add_layer(const Node& node, std::vector<Node>& added) {
    QuantizedLayer& layer = model_.layers.emplace_back(QuantizedLayer{node.id, work_.at(node.id)});
    if (!layer.work.int8_obstacle.empty()) return;
    const std::optional<LinearLayer> linear = LinearLayer::of(graph_, node);
    if (!linear) {
      layer.work.int8_obstacle = "its weights and bias are not one constant matrix and vector";
      return;
    }
    const auto source = conv_outputs_.find(node.input(0));
    layer.input = entry_for(source == conv_outputs_.end() ? node.input(0) : source->second,
                            linear->channel_axis);
    if (node.op != "Conv") return;
    if (rounds_its_output(node)) {
      layer.output = entry_for(node.outputs[0], 1);
      conv_outputs_[node.outputs[0]] = node.outputs[0];
      return;
    }
    Node& bare = added.emplace_back(node);
    bare.inputs.resize(kResidualInput, kNoValue);
    bare.activation = {};
    bare.outputs = {graph_.add_value(node.name + ":sums")};
    layer.output = entry_for(bare.outputs[0], 1);
    model_.values[*layer.output].useful = useful_sums(node);
  }

  size_t entry_for(ValueId value, int channel_axis) {
    const auto [entry, is_new] = entries_.emplace(value, model_.values.size());
    if (is_new) model_.values.push_back({value, channel_axis});
    std::optional<int>& agreed = model_.values[entry->second].channel_axis;
    if (agreed != channel_axis) agreed.reset();
    return entry->second;
  }

  Graph& graph_;
  const std::map<NodeId, NodeWork>& work_;
  QuantizedModel model_;
  std::map<ValueId, size_t> entries_;
  std::map<ValueId, ValueId> conv_outputs_;  // For a value, the Conv's output whose grid it has.
};

}  // namespace

QuantizedModel find_rounded_values(Graph& graph, const std::map<NodeId, NodeWork>& work) {
  return ValueFinder(graph, work).find();
}

}  // namespace assay
