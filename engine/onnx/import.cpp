#include "assay/onnx/import.h"

#include <google/protobuf/io/coded_stream.h>
#include <onnx/onnx_pb.h>

#include <memory>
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

ParsedModel parse_model(std::string_view bytes) {
  if (bytes.size() > INT32_MAX) {
    refuse("an ONNX file cannot be larger than 2 GiB: save its weights as external data");
  }
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  // A subgraph is three messages down. Room for twice our limit lets that limit name the cause.
  stream.SetRecursionLimit(2 * 3 * kMaxGraphNesting);
  ParsedModel model{.hash = content_hash(bytes)};
  if (!model.proto->ParseFromCodedStream(&stream) || !stream.ConsumedEntireMessage() ||
      !model.proto->has_graph()) {
    // Every exporter writes the IR version first, as field 1.
    const bool starts_as_onnx = bytes.starts_with('\x08');
    throw InputError(starts_as_onnx ? "this ONNX model is truncated or damaged"
                                    : "this is not an ONNX model");
  }
  return model;
}

std::string header_of(const onnx::ModelProto& model, int opset, const Graph& graph) {
  onnx::ModelProto header;
  header.set_ir_version(model.ir_version());
  header.add_opset_import()->set_version(opset);
  if (model.has_domain()) header.set_domain(model.domain());
  if (model.has_model_version()) header.set_model_version(model.model_version());
  if (model.has_doc_string()) header.set_doc_string(model.doc_string());
  *header.mutable_metadata_props() = model.metadata_props();
  onnx::GraphProto& ends = *header.mutable_graph();
  ends.set_name(model.graph().name());
  *ends.mutable_output() = model.graph().output();
  // Without those that are really weights.
  for (const auto& input : model.graph().input()) {
    const size_t next = ends.input_size();
    if (next < graph.inputs.size() && input.name() == graph.values[graph.inputs[next].value].name) {
      *ends.add_input() = input;
    }
  }
  return header.SerializeAsString();
}

Graph decode_model(ParsedModel model, const std::filesystem::path& path) {
  ExternalData external(path);
  const int opset = standard_opset(*model.proto);
  Graph graph = decode_graph(*model.proto->mutable_graph(), opset, external);
  graph.file_header = header_of(*model.proto, opset, graph);
  graph.hash = external.hash().empty() ? model.hash : content_hash(model.hash + external.hash());
  return graph;
}

}  // namespace

Graph decode_onnx(std::string_view bytes) { return decode_model(parse_model(bytes), {}); }

Graph import_onnx(const std::filesystem::path& path) {
  std::string bytes = read_file(path);
  return located_at(path.string(), [&] {
    ParsedModel model = parse_model(std::exchange(bytes, {}));
    return decode_model(std::move(model), path);
  });
}

}  // namespace assay
