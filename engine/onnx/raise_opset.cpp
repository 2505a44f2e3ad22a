#include <algorithm>

#include "engine/onnx/file_edits.h"
#include "engine/ops/axes.h"
#include "engine/ops/element_code.h"
#include "engine/rewrites/node_writer.h"
#include "engine/skeleton/input_layouts.h"

namespace assay {
namespace {

bool is_float_code(int64_t code) {
  return is_half_code(code) || code == onnx_code(DType::Float32) ||
         code == onnx_code(DType::Float64);
}

// The input whose type the results have, where that is not the first.
size_t typed_input(const Node& node) {
  if (node.op == "Where" || node.op == "CastLike" || node.op == "DequantizeLinear") return 1;
  return node.op == "OneHot" ? 2 : 0;
}

bool gives_indices(const Node& node, size_t output) {
  return node.reads_only_shapes() || (node.op == "TopK" && output == 1) ||
         (node.op == "Unique" && output > 0) ||
         node.is_one_of({"ArgMax", "ArgMin", "NonZero", "NonMaxSuppression"});
}

// The type of a node's result, or 0. Of a placeholder, nothing is known but what it reads.
int64_t result_type(const Node& node, size_t output, const std::vector<int>& types) {
  if (!node.problem.empty()) {
    const std::vector<ValueId> reads = node.reads();
    const auto half =
        std::ranges::find_if(reads, [&](ValueId id) { return is_half_code(types[id]); });
    return half == reads.end() ? 0 : types[*half];
  }
  const ValueId source =
      node.subgraphs.empty()
          ? node.input(typed_input(node))
          : node.subgraphs[0].outputs.at(node.op == "Loop" ? output + 1 : output);
  const int64_t named = node.attributes.integer(node.op == "Cast" ? "to" : "dtype", 0);
  return named != 0 || source == kNoValue ? named : types[source];
}

void follow_types(const Graph& file, const std::vector<Node>& nodes, std::vector<int>& types) {
  for (const Node& node : nodes) {
    for (const Subgraph& branch : node.subgraphs) follow_types(file, branch.nodes, types);
    // A layer's input is of its weights' type, which puts right a guess at a placeholder's result.
    if (node.is_one_of({"Conv", "ConvTranspose", "Gemm", "MatMul"}) && node.input(0) != kNoValue &&
        file.constant(node.input(1)) != nullptr)
      types[node.input(0)] = types[node.input(1)];
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      const ValueId output = node.outputs[index];
      if (output == kNoValue || types[output] != 0) continue;
      const int64_t code = result_type(node, index, types);
      types[output] = is_float_code(code) && !gives_indices(node, index)
                          ? static_cast<int>(code)
                          : onnx_code(DType::Float32);
    }
  }
}

// The opsets in which an operator's inputs, attributes or meaning changed.
constexpr auto kChanges =
    std::to_array<std::pair<std::string_view, int>>({{"BatchNormalization", 9},
                                                     {"Slice", 10},
                                                     {"TopK", 10},
                                                     {"Upsample", 10},
                                                     {"Clip", 11},
                                                     {"Pad", 11},
                                                     {"Resize", 11},
                                                     {"Scatter", 11},
                                                     {"Dropout", 12},
                                                     {"Hardmax", 13},
                                                     {"LogSoftmax", 13},
                                                     {"ReduceSum", 13},
                                                     {"Softmax", 13},
                                                     {"Split", 13},
                                                     {"Squeeze", 13},
                                                     {"Unsqueeze", 13},
                                                     {"RoiAlign", 16},
                                                     {"ReduceL1", 18},
                                                     {"ReduceL2", 18},
                                                     {"ReduceLogSum", 18},
                                                     {"ReduceLogSumExp", 18},
                                                     {"ReduceMax", 18},
                                                     {"ReduceMean", 18},
                                                     {"ReduceMin", 18},
                                                     {"ReduceProd", 18},
                                                     {"ReduceSumSquare", 18},
                                                     {"Split", 18},
                                                     {"DFT", 20},
                                                     {"GridSample", 20},
                                                     {"GroupNormalization", 21}});
constexpr int kBooleanMaskOpset = 10;
constexpr int kAllowZeroOpset = 14;
constexpr int kCountedSplitOpset = 18;
constexpr int kReducedAxesInputOpset = 18;

// Importing has turned old attributes into inputs already, in whichever type was handy.
class OpsetRaiser {
 public:
  OpsetRaiser(Graph& graph, FileFacts& facts, int from, int to)
      : graph_(graph), facts_(facts), types_(facts.float_types()), from_(from), to_(to) {}

  void raise(std::vector<Node>& nodes) {
    std::vector<Node> raised;
    for (Node& node : nodes) {
      for (Subgraph& branch : node.subgraphs) raise(branch.nodes);
      const auto has_changed = [&](const auto& change) {
        return change.first == node.op && from_ < change.second && change.second <= to_;
      };
      if (!node.is_from_file && to_ >= kReducedAxesInputOpset) move_axes_to_input(node);
      if (node.is_from_file && std::ranges::any_of(kChanges, has_changed)) {
        node.is_from_file = false;
        rewrite(std::move(node), raised);
      } else {
        raised.push_back(std::move(node));
      }
    }
    nodes = std::move(raised);
  }

 private:
  // A plan's nodes are written before the opset is known, and so in their oldest form.
  void move_axes_to_input(Node& node) {
    const std::optional<Ints> axes = node.attributes.find<Ints>("axes");
    if (node.op != "ReduceMax" || !axes) return;
    node.inputs.push_back(graph_.add_value(node.name + "/axes", Tensor::from_values(*axes)));
    node.attributes.entries.erase("axes");
  }

  void rewrite(Node node, std::vector<Node>& nodes) {
    NodeWriter writer(graph_, nodes, node);
    if (node.attributes.flag(kThroughLastAxis)) {
      write_flat_softmax(writer, node);
    } else if (node.attributes.text("nearest_mode", "") == kRoundByScale) {
      write_old_resize(writer, node);
    } else if (node.op == "GroupNormalization") {
      write_old_group_norm(writer, node);
    } else {
      write_in_place(writer, std::move(node), nodes);
      return;
    }
    writer.finish(node.outputs[0]);
  }

  // A node in a region reads floats of its own.
  int type_of(ValueId value) const {
    return value < std::ssize(types_) ? types_[value] : onnx_code(DType::Float32);
  }

  void write_in_place(NodeWriter& writer, Node node, std::vector<Node>& nodes) {
    const Attributes to_data_type{{{"to", int64_t{type_of(node.input(0))}}}};
    if (node.op == "Scatter") node.op = "ScatterElements";
    if (node.op == "TopK")
      node.inputs[1] = writer.constant("k", graph_.constant(node.input(1))->reshape({1}));
    if (node.op == "Split" && node.input(1) == kNoValue && to_ >= kCountedSplitOpset) {
      node.attributes.entries["num_outputs"] = static_cast<int64_t>(node.outputs.size());
    }
    if ((node.op == "Clip" || node.op == "Pad") &&
        type_of(node.input(0)) != onnx_code(DType::Float32)) {
      for (size_t index = node.op == "Pad" ? 2 : 1; index < node.inputs.size(); ++index) {
        ValueId& number = node.inputs[index];
        if (number != kNoValue) number = writer.add("Cast", {number}, to_data_type);
      }
    }
    const ValueId mask =
        node.op == "Dropout" && from_ < kBooleanMaskOpset && node.outputs.size() > 1
            ? node.outputs[1]
            : kNoValue;
    if (mask != kNoValue) node.outputs[1] = graph_.add_value(node.name + "/mask");
    nodes.push_back(node);
    if (mask == kNoValue) return;
    writer.add("Cast", {node.outputs[1]}, to_data_type);
    writer.finish(mask);
  }

  void reshape_like(NodeWriter& writer, ValueId value, ValueId model) const {
    Attributes attributes;
    if (to_ >= kAllowZeroOpset) attributes.entries["allowzero"] = int64_t{1};
    writer.add("Reshape", {value, writer.add("Shape", {model})}, attributes);
  }

  void write_flat_softmax(NodeWriter& writer, const Node& node) {
    const int64_t axis = node.attributes.integer("axis", 1);
    if (axis == -1 || axis + 1 == facts_.rank_of(node.id)) {
      writer.add_main(node.op, node.inputs);
      return;
    }
    const ValueId rows = writer.add("Flatten", node.inputs, {{{"axis", axis}}});
    reshape_like(writer, writer.add_main(node.op, {rows}), node.input(0));
  }

  // Axes that grow round down, and axes that shrink round up.
  void write_old_resize(NodeWriter& writer, const Node& node) const {
    const auto resize = [&](ValueId x, ValueId scales, const char* rounding) {
      Attributes attributes = node.attributes;
      attributes.entries["nearest_mode"] = std::string(rounding);
      return writer.add_main("Resize", {x, kNoValue, scales}, attributes);
    };
    const ValueId scales = node.input(2);
    const Tensor* known = graph_.values[scales].is_default ? nullptr : graph_.constant(scales);
    if (node.op == "Upsample" || node.attributes.text("mode", "nearest") != "nearest" ||
        (known != nullptr && std::ranges::min(known->to_vector<float>()) >= 1)) {
      resize(node.input(0), scales, "floor");
      return;
    }
    const ValueId one = writer.constant("one", Tensor::from_scalar(1.0F));
    const ValueId shrunk = resize(node.input(0), writer.add("Min", {scales, one}), "ceil");
    resize(shrunk, writer.add("Max", {scales, one}), "floor");
  }

  // It had a scale and a bias for each group.
  void write_old_group_norm(NodeWriter& writer, const Node& node) const {
    const Ints shape{0, node.attributes.require<int64_t>("num_groups"), -1};
    std::vector<ValueId> inputs = node.inputs;
    inputs[0] =
        writer.add("Reshape", {inputs[0], writer.constant("shape", Tensor::from_values(shape))});
    Attributes attributes = node.attributes;
    attributes.entries.erase("num_groups");
    reshape_like(writer, writer.add_main("InstanceNormalization", inputs, attributes),
                 node.input(0));
  }

  Graph& graph_;
  FileFacts& facts_;
  const std::vector<int>& types_;
  int from_;
  int to_;
};

}  // namespace

FileFacts::FileFacts(const Graph& file) : file_(file), float_types_(file.values.size()) {
  std::ranges::transform(file.values, float_types_.begin(), &Value::stated_element);
  follow_types(file, file.nodes, float_types_);
}

int FileFacts::rank_of(NodeId node) {
  if (!summary_) summary_ = summarize(file_, assume_layouts(file_, {}));
  const std::optional<Shape>& shape = summary_->nodes[node].output_shapes[0];
  return shape ? static_cast<int>(shape->size()) : 0;
}

void raise_opset(Graph& graph, FileFacts& facts, int from, int to) {
  OpsetRaiser(graph, facts, from, to).raise(graph.nodes);
}

}  // namespace assay
