#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "assay/graph/attributes.h"
#include "assay/graph/plan.h"
#include "assay/kernels/activation.h"

namespace assay {

/// An index into Graph::values.
using ValueId = int;
/// Stands for an optional input or output that is left out.
inline constexpr ValueId kNoValue = -1;

/// An edge: a tensor that nodes read.
struct Value {
  std::string name;
  std::optional<Tensor> constant{};
  std::string problem{};  ///< Why Assay cannot hold it, such as its element type.
};

struct Node;

/// A branch or a body. Its values are in the table of the Graph around it.
struct Subgraph {
  std::string attribute;
  std::vector<Node> nodes;
  std::vector<ValueId> outputs;  ///< kNoValue where simplifying found one unused.
};

/// An operator applied to values, in the one form that the registry knows, whatever the opset.
struct Node {
  NodeId id = 0;
  std::string name{};
  std::string op{};
  std::vector<ValueId> inputs{};
  std::vector<ValueId> outputs{};
  Attributes attributes{};
  std::vector<Subgraph> subgraphs{};  ///< An If has two: "then", and "else".
  std::vector<ValueId> captures{};    ///< The outer values that its subgraphs read.
  std::string problem{};              ///< Set on a placeholder: why it cannot run.
  /// The attributes as the file has them, for reading. Long ones are cut short.
  std::map<std::string, std::string> attribute_texts{};

  // Set by rewrites.
  std::vector<NodeId> fused{};  ///< The nodes whose work this one has taken over.
  Activation activation{};
  NodePlan plan{};

  ValueId input(size_t index) const { return index < inputs.size() ? inputs[index] : kNoValue; }
  /// The inputs that are present, then the captures.
  std::vector<ValueId> reads() const;
  /// Such as `node "stem" (Conv)`, for messages.
  std::string label() const;
};

struct Dimension {
  std::optional<int64_t> size{};  ///< Empty when any size will do.
  std::string symbol{};
};

struct GraphInput {
  ValueId value = kNoValue;
  DType dtype = DType::Float32;
  std::optional<std::vector<Dimension>> dimensions{};  ///< Empty when even the rank is open.

  bool accepts(const Shape& shape) const;
  /// Such as "<batch>x3x224x224", with "?" for an open dimension that has no name.
  std::string format_dimensions() const;
};

/// A computation as plain data. Every node comes after the nodes that it reads from.
struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<GraphInput> inputs;
  std::vector<ValueId> outputs;
  std::string hash;                ///< Of the files that it came from, if any.
  std::vector<std::string> notes;  ///< Sentences on what importing changed.
  /// The file's ModelProto without its nodes and weights: what an export repeats of it.
  std::string file_header;

  ValueId add_value(std::string name, std::optional<Tensor> constant = std::nullopt);
  /// Null unless `value` is a constant.
  const Tensor* constant(ValueId value) const;
  /// Throws InputError if there is none of that name.
  ValueId value_named(const std::string& name) const;

  /// For each value, the position in `nodes` of the node that makes it, or -1.
  std::vector<int> producers() const;
  /// For each value, how many node inputs and graph outputs refer to it.
  std::vector<int> use_counts() const;
  /// Those of subgraphs too.
  std::map<NodeId, const Node*> nodes_by_id() const;
};

/// Calls `visit(node, parent)` for the nodes and those of their subgraphs, depth first.
template <class Nodes, class Visitor>
void for_each_node(Nodes& nodes, const Visitor& visit, const Node* parent = nullptr) {
  for (auto& node : nodes) {
    visit(node, parent);
    for (auto& subgraph : node.subgraphs) for_each_node(subgraph.nodes, visit, &node);
  }
}

}  // namespace assay
