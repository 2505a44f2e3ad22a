#pragma once

#include <string>
#include <vector>

#include "assay/graph/graph.h"

namespace assay {

/// Appends nodes that stand in for one other, and have its id and a name made from its own.
class NodeWriter {
 public:
  NodeWriter(Graph& graph, std::vector<Node>& nodes, const Node& original)
      : graph_(graph), nodes_(nodes), id_(original.id), name_(original.name) {}

  /// With an `element`, a file stores it as the narrower type that ONNX numbers so.
  ValueId constant(const std::string& role, Tensor tensor, int64_t element = 0) {
    const ValueId value = graph_.add_value(name_ + '/' + role, std::move(tensor));
    graph_.values[value].stated_element = static_cast<int>(element);
    return value;
  }

  /// Returns the node's first output. Any others follow it in order.
  ValueId add(const std::string& op, std::vector<ValueId> inputs, Attributes attributes = {},
              int outputs = 1) {
    Node node{id_, name_ + '/' + op.substr(op.rfind('.') + 1),
              op,  std::move(inputs),
              {},  std::move(attributes)};
    while (std::ssize(node.outputs) < outputs) node.outputs.push_back(graph_.add_value(node.name));
    return nodes_.emplace_back(std::move(node)).outputs[0];
  }

  /// The same, for the node that does the real work, and so keeps the name.
  ValueId add_main(const std::string& op, std::vector<ValueId> inputs, Attributes attributes = {}) {
    const ValueId output = add(op, std::move(inputs), std::move(attributes));
    nodes_.back().name = name_;
    return output;
  }

  /// Appends a whole node, whose first output becomes a new value, and returns that.
  ValueId add_redirected(Node node) {
    node.outputs[0] = graph_.add_value(name_ + '/' + node.op);
    return nodes_.emplace_back(std::move(node)).outputs[0];
  }

  ValueId last() const { return nodes_.back().outputs[0]; }

  /// Has the last node make `output`.
  void finish(ValueId output) { nodes_.back().outputs[0] = output; }

 private:
  Graph& graph_;
  std::vector<Node>& nodes_;
  NodeId id_;
  std::string name_;
};

/// A constant that broadcasts along the axis that has `trailing_axes` after it.
inline ValueId per_channel_constant(NodeWriter& writer, const char* role, const Tensor& values,
                                    int trailing_axes) {
  Shape shape(trailing_axes + 1, 1);
  shape[0] = values.size();
  return writer.constant(role, values.reshape(shape));
}

}  // namespace assay
