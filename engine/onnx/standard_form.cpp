#include "assay/onnx/standard_form.h"

#include <algorithm>

#include "assay/ops/axes.h"
#include "assay/ops/element_code.h"
#include "assay/ops/operator.h"
#include "assay/ops/resized_axis.h"
#include "assay/rewrites/node_writer.h"

namespace assay {
namespace {

ValueId reshaped_like(NodeWriter& writer, ValueId value, ValueId model) {
  return writer.add("Reshape", {value, writer.add("Shape", {model})},
                    {{{"allowzero", int64_t{1}}}});
}

void write_flat_softmax(NodeWriter& writer, const Node& node) {
  const int64_t axis = node.attributes.integer("axis", 1);
  if (axis == -1) {
    writer.add_main(node.op, node.inputs);
    return;
  }
  const ValueId rows = writer.add("Flatten", node.inputs, {{{"axis", axis}}});
  reshaped_like(writer, writer.add_main(node.op, {rows}), node.input(0));
}

// Axes that grow round down, and axes that shrink round up.
void write_old_resize(NodeWriter& writer, const Graph& graph, const Node& node) {
  const auto resize = [&](ValueId x, ValueId scales, const char* rounding) {
    Attributes attributes = node.attributes;
    attributes.entries["nearest_mode"] = std::string(rounding);
    return writer.add_main("Resize", {x, kNoValue, scales}, attributes);
  };
  const ValueId scales = node.input(2);
  const Tensor* known = graph.constant(scales);
  if (node.op == "Upsample" || node.attributes.text("mode", "nearest") != "nearest" ||
      (known != nullptr && std::ranges::min(known->to_vector<float>()) >= 1)) {
    resize(node.input(0), scales, "floor");
    return;
  }
  const ValueId one = writer.constant("one", Tensor::from_scalar(1.0F));
  const ValueId shrunk = resize(node.input(0), writer.add("Min", {scales, one}), "ceil");
  resize(shrunk, writer.add("Max", {scales, one}), "floor");
}

// Before opset 21, it had a scale and a bias for each group.
void write_old_group_norm(NodeWriter& writer, const Node& node) {
  const Ints shape{0, node.attributes.require<int64_t>("num_groups"), -1};
  std::vector<ValueId> inputs = node.inputs;
  inputs[0] =
      writer.add("Reshape", {inputs[0], writer.constant("shape", Tensor::from_values(shape))});
  Attributes attributes = node.attributes;
  attributes.entries.erase("num_groups");
  reshaped_like(writer, writer.add_main("InstanceNormalization", inputs, attributes),
                node.input(0));
}

// Returns false for a node that needs no other nodes.
bool write_replacement(NodeWriter& writer, const Graph& graph, const Node& node, int opset) {
  if (node.attributes.flag(kThroughLastAxis)) {
    write_flat_softmax(writer, node);
  } else if (node.attributes.text("nearest_mode", "") == kRoundByScale) {
    write_old_resize(writer, graph, node);
  } else if (node.op == "GroupNormalization" && opset < kExportOpset) {
    write_old_group_norm(writer, node);
  } else if (node.op == "Cast" && node.attributes.integer("to", 0) == kOnnxFloat16) {
    const ValueId half = writer.add_main("Cast", node.inputs, node.attributes);
    writer.add("Cast", {half}, {{{"to", int64_t{onnx_code(DType::Float32)}}}});
  } else {
    return false;
  }
  writer.finish(node.outputs[0]);
  return true;
}

void standardize(Graph& graph, std::vector<Node>& nodes, int opset) {
  std::vector<Node> standard;
  for (Node& node : nodes) {
    if (node.outputs.empty()) continue;
    if (node.op == "Constant" && node.attributes.entries.size() == 1 &&
        node.outputs[0] != kNoValue) {
      graph.values[node.outputs[0]].constant =
          attribute_as_tensor(node.attributes.entries.begin()->second);
      continue;
    }
    NodeWriter writer(graph, standard, node.name);
    if (write_replacement(writer, graph, node, opset)) continue;
    for (Subgraph& branch : node.subgraphs) {
      standardize(graph, branch.nodes, opset);
      // A branch must make its own outputs.
      NodeWriter tail(graph, branch.nodes, node.name);
      for (ValueId& output : branch.outputs) output = tail.add("Identity", {output});
    }
    if (node.op == "Scatter") node.op = "ScatterElements";
    if (node.op == "Split" && node.input(1) == kNoValue) {
      node.attributes.entries["num_outputs"] = static_cast<int64_t>(node.outputs.size());
    }
    standard.push_back(std::move(node));
  }
  nodes = std::move(standard);
}

// Unlike remove_unused(), it leaves a node all its outputs, as most operators require.
void drop_unneeded(std::vector<Node>& nodes, std::vector<bool>& needed) {
  const auto is_needed = [&](ValueId value) { return value != kNoValue && needed[value]; };
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, is_needed)) {
      node->outputs.clear();
      continue;
    }
    for (Subgraph& branch : node->subgraphs) {
      for (const ValueId value : branch.outputs) needed[value] = true;
      drop_unneeded(branch.nodes, needed);
    }
    for (const ValueId value : node->inputs) {
      if (value != kNoValue) needed[value] = true;
    }
  }
  std::erase_if(nodes, [](const Node& node) { return node.outputs.empty(); });
}

}  // namespace

Graph in_standard_form(Graph graph, int opset) {
  standardize(graph, graph.nodes, opset);
  std::vector<bool> needed(graph.values.size());
  for (const ValueId value : graph.outputs) needed[value] = true;
  drop_unneeded(graph.nodes, needed);
  for (size_t value = 0; value < needed.size(); ++value) {
    if (!needed[value]) graph.values[value].constant.reset();
  }
  return graph;
}

}  // namespace assay
