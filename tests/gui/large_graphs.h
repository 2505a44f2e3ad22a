#pragma once

#include <fmt/format.h>

#include "assay/graph/graph_summary.h"

namespace assay::test {

/// Writes a graph node by node. Names tell nothing unless `scope` is set.
struct GraphWriter {
  NodeId add(const std::string& op, std::vector<NodeId> predecessors) {
    NodeSummary& node = graph.nodes.emplace_back();
    node.id = static_cast<NodeId>(graph.nodes.size()) - 1;
    node.name = fmt::format("{}node{}", scope, node.id);
    node.op = op;
    node.output_shapes = {shape};
    node.macs = is_layer_op(op) ? 1000 : 0;
    node.predecessors = std::move(predecessors);
    return node.id;
  }

  NodeId chain(NodeId from, const std::vector<std::string>& ops) {
    for (const std::string& op : ops) from = add(op, {from});
    return from;
  }

  NodeId input(const std::string& name, const std::string& reader) {
    graph.inputs.push_back({name, "int64 1x64", {add(reader, {})}});
    return graph.inputs.back().nodes[0];
  }

  /// A node that runs in the kernel of `host`.
  NodeId fuse(NodeId host, const std::string& op, std::vector<NodeId> predecessors) {
    const NodeId node = add(op, std::move(predecessors));
    graph.nodes[node].fused_into = host;
    return node;
  }

  GraphSummary endingAt(NodeId last) {
    graph.outputs = {{"y", "float32", {last}}};
    return graph;
  }

  GraphSummary graph{};
  std::string scope{};
  Shape shape{1, 64, 384};
};

/// An encoder with eight products in each layer, and a mask that all of them read. As exporters
/// do, it works the mask out in the middle of the first layer.
inline GraphSummary transformerGraph(int layers, bool named = false) {
  GraphWriter writer;
  const auto enter = [&](const std::string& scope) { writer.scope = named ? scope : ""; };
  const auto normalise = [&](NodeId x) {
    const NodeId centred = writer.add("Sub", {x, writer.add("ReduceMean", {x})});
    const NodeId spread = writer.chain(centred, {"Pow", "ReduceMean", "Add", "Sqrt"});
    return writer.chain(writer.add("Div", {centred, spread}), {"Mul", "Add"});
  };
  enter("/embeddings/");
  NodeId x = normalise(
      writer.add("Add", {writer.input("ids", "Gather"), writer.input("types", "Gather")}));
  std::optional<NodeId> mask;
  for (int layer = 0; layer < layers; ++layer) {
    const std::string attention = fmt::format("/encoder/layer.{}/attention/", layer);
    enter(attention);
    const auto project = [&] { return writer.chain(x, {"MatMul", "Reshape", "Transpose"}); };
    const NodeId scores = writer.add("MatMul", {project(), project()});
    enter("");
    if (!mask) mask = writer.chain(writer.input("mask", "Cast"), {"Sub", "Mul"});
    enter(attention);
    const NodeId weights = writer.chain(writer.add("Add", {scores, *mask}), {"Softmax"});
    const NodeId mixed = writer.add("MatMul", {weights, project()});
    x = normalise(writer.add("Add", {writer.chain(mixed, {"Transpose", "Reshape", "MatMul"}), x}));
    enter(fmt::format("/encoder/layer.{}/mlp/", layer));
    x = normalise(writer.add("Add", {writer.chain(x, {"MatMul", "Gelu", "MatMul"}), x}));
  }
  return writer.endingAt(x);
}

/// Bottlenecks in stages of 3, 4, 6 and 3. The first of each has a projection on its shortcut.
inline GraphSummary residualGraph() {
  GraphWriter writer{.shape = {1, 64, 112, 112}};
  const auto activated = [&](NodeId conv) { return writer.fuse(conv, "Relu", {conv}); };
  NodeId x = writer.add("MaxPool", {activated(writer.input("image", "Conv"))});
  for (const int blocks : {3, 4, 6, 3}) {
    writer.shape = {1, 2 * writer.shape[1], writer.shape[2] / 2, writer.shape[3] / 2};
    for (int block = 0; block < blocks; ++block) {
      const NodeId inner = activated(writer.add("Conv", {activated(writer.add("Conv", {x}))}));
      const NodeId last = writer.add("Conv", {inner});
      const NodeId shortcut = block == 0 ? writer.add("Conv", {x}) : x;
      x = writer.fuse(last, "Relu", {writer.fuse(last, "Add", {last, shortcut})});
    }
  }
  return writer.endingAt(writer.chain(x, {"ReduceMean", "Reshape", "Gemm"}));
}

inline std::vector<NodeId> nodesWithOp(const GraphSummary& graph, const std::string& op) {
  std::vector<NodeId> found;
  for (const NodeSummary& node : graph.nodes) {
    if (node.op == op) found.push_back(node.id);
  }
  return found;
}

}  // namespace assay::test
