#include <algorithm>

#include "engine/onnx/file_edits.h"
#include "engine/ops/element_code.h"
#include "engine/skeleton/input_layouts.h"

namespace assay {
namespace {

bool is_float_code(int64_t code) {
  return code == kOnnxFloat16 || code == onnx_code(DType::Float32) ||
         code == onnx_code(DType::Float64);
}

// The input whose type the results have, where that is not the first.
size_t typed_input(const Node& node) {
  if (node.op == "Where" || node.op == "CastLike" || node.op == "DequantizeLinear") return 1;
  return node.op == "OneHot" ? 2 : 0;
}

void follow_types(const std::vector<Node>& nodes, std::vector<int>& types) {
  for (const Node& node : nodes) {
    for (const Subgraph& branch : node.subgraphs) follow_types(branch.nodes, types);
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      const ValueId output = node.outputs[index];
      if (output == kNoValue || types[output] != 0) continue;
      const ValueId source = node.subgraphs.empty() ? node.input(typed_input(node))
                                                    : node.subgraphs[0].outputs.at(index);
      const int64_t named = node.attributes.integer(node.op == "Cast" ? "to" : "dtype", 0);
      const int64_t code = named != 0 || source == kNoValue ? named : types[source];
      types[output] = is_float_code(code) ? static_cast<int>(code) : onnx_code(DType::Float32);
    }
  }
}

}  // namespace

FileFacts::FileFacts(const Graph& file) : file_(file), float_types_(file.values.size()) {
  std::ranges::transform(file.values, float_types_.begin(), &Value::stated_element);
  follow_types(file.nodes, float_types_);
}

int FileFacts::rank_of(NodeId node) {
  if (!summary_) summary_ = summarize(file_, assume_layouts(file_, {}));
  const std::optional<Shape>& shape = summary_->nodes[node].output_shapes[0];
  return shape ? static_cast<int>(shape->size()) : 0;
}

}  // namespace assay
