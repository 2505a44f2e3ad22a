#include "assay/onnx/import.h"

#include <onnx/onnx_pb.h>

#include <memory>
#include <set>
#include <utility>

#include "assay/graph/graph_summary.h"
#include "engine/formats/file.h"
#include "engine/onnx/graph_proto.h"
#include "engine/quantize/weight_sources.h"

namespace assay {
namespace {

int standard_opset(const onnx::ModelProto& model) {
  if (model.opset_import().empty()) refuse("the model names no opset: the file may be cut short");
  for (const auto& opset : model.opset_import()) {
    if (!is_standard_domain(opset.domain())) continue;
    if (opset.version() < kOldestOpset || opset.version() > kNewestOpset) {
      refuse("the model uses opset {}, and Assay reads {} to {}", opset.version(), kOldestOpset,
             kNewestOpset);
    }
    return static_cast<int>(opset.version());
  }
  return kNewestOpset;
}

struct ParsedModel {
  // Many small messages are far quicker to make and free in an arena.
  std::unique_ptr<google::protobuf::Arena> arena = std::make_unique<google::protobuf::Arena>();
  onnx::ModelProto* proto = google::protobuf::Arena::CreateMessage<onnx::ModelProto>(arena.get());
  std::string hash;
};

ParsedModel parsed(std::string_view bytes) {
  ParsedModel model{.hash = content_hash(bytes)};
  parse_model(bytes, *model.proto);
  return model;
}

// What becomes a layer's weights or bias, or a normalisation that is folded into those.
std::set<ValueId> parameters_of_layers(const Graph& graph) {
  std::vector<const Node*> nodes;
  for_each_node(graph.nodes,
                [&](const Node& node, const Node* /*parent*/) { nodes.push_back(&node); });
  std::set<ValueId> parameters;
  for (auto next = nodes.rbegin(); next != nodes.rend(); ++next) {
    const Node& node = **next;
    if (node.inputs.empty() || node.outputs.empty()) continue;
    if (is_layer_op(node.op) || node.op == "BatchNormalization") {
      parameters.insert(node.inputs.begin() + 1, node.inputs.end());
    } else if (only_restates_weights(node.op) && parameters.contains(node.outputs[0])) {
      parameters.insert(node.inputs.begin(), node.inputs.end());
    }
  }
  return parameters;
}

// An initializer that is listed as an input is that input's default. But older exporters list every
// one, and mean nothing by listing the weights; before IR 4 they had to.
void mark_defaults(const onnx::ModelProto& model, Graph& graph) {
  if (model.ir_version() <= kLastIrWithoutDefaults) return;
  std::set<std::string> inputs;
  for (const auto& input : model.graph().input()) inputs.insert(input.name());
  // The main graph's initializers come first.
  const std::span initializers = std::span(graph.values).first(model.graph().initializer_size());
  for (Value& value : initializers) value.is_default = inputs.contains(value.name);
  if (initializers.empty() || !std::ranges::all_of(initializers, &Value::is_default)) return;
  for (const ValueId value : parameters_of_layers(graph)) {
    if (graph.constant(value) != nullptr) graph.values[value].is_default = false;
  }
}

Graph decode_model(ParsedModel model, GraphOrigin origin, const std::set<std::string>& given) {
  ExternalData external(origin.path);
  const int opset = standard_opset(*model.proto);
  const bool has_defaults = model.proto->ir_version() > kLastIrWithoutDefaults;
  Graph graph = decode_graph(*model.proto->mutable_graph(), opset, external,
                             has_defaults ? given : std::set<std::string>());
  mark_defaults(*model.proto, graph);
  graph.hash = external.hash().empty() ? model.hash : content_hash(model.hash + external.hash());
  origin.hash = model.hash;
  graph.origin = std::move(origin);
  return graph;
}

}  // namespace

Graph decode_onnx(std::string_view bytes, const std::set<std::string>& given) {
  ParsedModel model = parsed(bytes);
  return decode_model(std::move(model), {.bytes = std::make_shared<const std::string>(bytes)},
                      given);
}

Graph import_onnx(const std::filesystem::path& path, const std::set<std::string>& given) {
  std::string bytes = read_file(path, kOnnxSizeLimit);
  return located_at(path.string(), [&] {
    ParsedModel model = parsed(std::exchange(bytes, {}));
    return decode_model(std::move(model), {std::filesystem::absolute(path)}, given);
  });
}

std::set<std::string> input_names(const Graph& graph) {
  std::set<std::string> names;
  for (const GraphInput& input : graph.inputs) names.insert(graph.values[input.value].name);
  return names;
}

}  // namespace assay
