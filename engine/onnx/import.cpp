#include "assay/onnx/import.h"

#include <onnx/onnx_pb.h>

#include <memory>
#include <set>
#include <utility>

#include "assay/formats/file.h"
#include "assay/onnx/graph_proto.h"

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

// Older exporters list every weight as an input too, and mean nothing by it. Where only some are
// listed, those are defaults.
std::set<std::string> inputs_with_defaults(const onnx::GraphProto& body) {
  std::set<std::string> inputs;
  for (const auto& input : body.input()) inputs.insert(input.name());
  std::set<std::string> listed;
  for (const auto& initializer : body.initializer()) {
    if (inputs.contains(initializer.name())) listed.insert(initializer.name());
  }
  return std::ssize(listed) < body.initializer_size() ? listed : std::set<std::string>();
}

Graph decode_model(ParsedModel model, GraphOrigin origin) {
  ExternalData external(origin.path);
  const int opset = standard_opset(*model.proto);
  const std::set<std::string> defaults = inputs_with_defaults(model.proto->graph());
  Graph graph = decode_graph(*model.proto->mutable_graph(), opset, external);
  // The main graph's initializers come first.
  for (Value& value : std::span(graph.values).first(model.proto->graph().initializer_size())) {
    value.is_default = defaults.contains(value.name);
  }
  graph.hash = external.hash().empty() ? model.hash : content_hash(model.hash + external.hash());
  origin.hash = model.hash;
  graph.origin = std::move(origin);
  return graph;
}

}  // namespace

Graph decode_onnx(std::string_view bytes) {
  ParsedModel model = parsed(bytes);
  return decode_model(std::move(model), {.bytes = std::make_shared<const std::string>(bytes)});
}

Graph import_onnx(const std::filesystem::path& path) {
  std::string bytes = read_file(path);
  return located_at(path.string(), [&] {
    ParsedModel model = parsed(std::exchange(bytes, {}));
    return decode_model(std::move(model), {std::filesystem::absolute(path)});
  });
}

}  // namespace assay
