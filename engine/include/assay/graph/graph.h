#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "assay/graph/attributes.h"
#include "assay/graph/plan.h"
#include "assay/kernels/activation.h"

namespace assay {

/// The opsets whose operators a Node can stand for.
inline constexpr int kOldestOpset = 7;
inline constexpr int kNewestOpset = 29;

/// An index into Graph::values.
using ValueId = int;
/// Stands for an optional input or output that is left out.
inline constexpr ValueId kNoValue = -1;

/// An edge: a tensor that nodes read.
struct Value {
  std::string name;
  std::optional<Tensor> constant{};
  std::string problem{};  ///< Why Assay cannot hold it, such as its element type.
  /// The constant is only the default of an input, so nothing may be folded into it.
  bool is_default = false;
  /// ONNX's code for its element type, where the file states one: float16 is held as float32.
  int stated_element = 0;
};

struct Node;

/// Runs a node that Assay cannot, in another runtime.
class ForeignOperator {
 public:
  virtual ~ForeignOperator() = default;
  /// Both lists are in step with the node's. Results are contiguous. Many threads may call it at
  /// once.
  virtual std::vector<Tensor> run(std::span<const Tensor> inputs) const = 0;
};

/// A branch or a body. Its values are in the table of the Graph around it.
struct Subgraph {
  std::string attribute;
  std::vector<Node> nodes;
  std::vector<ValueId> outputs;   ///< kNoValue where simplifying found one unused.
  std::vector<ValueId> inputs{};  ///< What a loop hands its body. A branch has none.
};

/// An operator applied to values, in the one form that the registry knows, whatever the opset.
struct Node {
  NodeId id = 0;
  std::string name{};
  std::string op{};
  std::vector<ValueId> inputs{};
  std::vector<ValueId> outputs{};
  Attributes attributes{};
  std::vector<Subgraph> subgraphs{};  ///< An If has two, "then" and "else", and a loop has one.
  std::vector<ValueId> captures{};    ///< The outer values that its subgraphs read.
  std::string problem{};              ///< Set on a placeholder: why it cannot run.
  /// The attributes as the file has them, for reading. Long ones are cut short.
  std::map<std::string, std::string> attribute_texts{};
  /// Whether an export can copy it from the file, where `id` finds it.
  bool is_from_file = false;

  // Set by rewrites.
  std::vector<NodeId> fused{};  ///< The nodes whose work this one has taken over.
  Activation activation{};
  NodePlan plan{};
  /// Whether the file quantises it. Its `plan` is then the file's, and no other applies.
  bool is_quantized_by_file = false;
  /// Whether it only helps another node of the same id, as a conversion of its operands does.
  bool is_part = false;
  std::shared_ptr<const ForeignOperator> foreign{};  ///< Lets a placeholder run after all.

  ValueId input(size_t index) const { return index < inputs.size() ? inputs[index] : kNoValue; }
  bool is_one_of(std::initializer_list<std::string_view> ops) const;
  // In ONNX's domain or in ONNX Runtime's.
  bool quantizes() const { return is_one_of({"QuantizeLinear", "com.microsoft.QuantizeLinear"}); }
  bool dequantizes() const {
    return is_one_of({"DequantizeLinear", "com.microsoft.DequantizeLinear"});
  }
  /// Whether its results depend on its input's shape, and not on the elements.
  bool reads_only_shapes() const { return is_one_of({"Shape", "Size"}); }
  /// Whether its subgraph runs any number of times. The outputs of the two then do not pair up.
  bool is_loop() const { return is_one_of({"Loop", "Scan"}); }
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

/// Where a graph's ONNX file can be had again, since an export is an edit of it.
struct GraphOrigin {
  std::filesystem::path path{};
  std::shared_ptr<const std::string> bytes{};  ///< In place of a path.
  std::shared_ptr<const std::string> data{};   ///< The external data that goes with `bytes`.
  std::string hash{};                          ///< Of that file alone.
  /// When each file of external data was last written.
  std::map<std::filesystem::path, std::filesystem::file_time_type> data_files{};
};

/// A computation as plain data. Every node comes after the nodes that it reads from.
struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<GraphInput> inputs;
  std::vector<ValueId> outputs;
  std::string hash;                ///< Of the files that it came from, if any.
  std::vector<std::string> notes;  ///< Sentences on what importing changed.
  GraphOrigin origin;              ///< Empty if it came from no file.

  ValueId add_value(std::string name, std::optional<Tensor> constant = std::nullopt);
  /// Null unless `value` is a constant.
  const Tensor* constant(ValueId value) const;
  /// Throws InputError if there is none of that name.
  ValueId value_named(const std::string& name) const;

  /// For each value, the position in `nodes` of the node that makes it, or -1.
  std::vector<int> producers() const;
  /// For each value, how many node inputs and graph outputs refer to it.
  std::vector<int> use_counts() const;
  /// Those of subgraphs too, and no parts.
  std::map<NodeId, const Node*> nodes_by_id() const;
};

/// Calls `visit(node)` or `visit(node, parent)` for the nodes and those of their subgraphs, depth
/// first.
template <class Nodes, class Visitor>
void for_each_node(Nodes& nodes, const Visitor& visit, const Node* parent = nullptr) {
  for (auto& node : nodes) {
    if constexpr (requires { visit(node); }) {
      visit(node);
    } else {
      visit(node, parent);
    }
    for (auto& subgraph : node.subgraphs) for_each_node(subgraph.nodes, visit, &node);
  }
}

}  // namespace assay
