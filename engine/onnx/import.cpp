#include "assay/onnx/import.h"

#include <onnx/onnx_pb.h>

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

}  // namespace

Graph decode_onnx(std::string_view bytes) {
  if (bytes.size() > INT32_MAX) refuse("an ONNX file cannot be larger than 2 GiB");
  onnx::ModelProto model;
  if (!model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) || !model.has_graph()) {
    // Every exporter writes the IR version first, as field 1.
    const bool starts_as_onnx = bytes.starts_with('\x08');
    throw InputError(starts_as_onnx ? "this ONNX model is truncated or damaged"
                                    : "this is not an ONNX model");
  }
  Graph graph = decode_graph(model.graph(), standard_opset(model));
  graph.hash = content_hash(bytes);
  return graph;
}

Graph import_onnx(const std::filesystem::path& path) {
  const std::string bytes = read_file(path);
  return located_at(path.string(), [&] { return decode_onnx(bytes); });
}

}  // namespace assay
