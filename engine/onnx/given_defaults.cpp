#include "engine/onnx/given_defaults.h"

#include <onnx/onnx_pb.h>

#include <algorithm>

#include "assay/onnx/import.h"
#include "engine/onnx/graph_proto.h"

namespace assay {

void drop_given_defaults(onnx::ModelProto& model, const Graph& graph) {
  const std::set<std::string> given = input_names(graph);
  const auto is_given = [&](const onnx::TensorProto& one) { return given.contains(one.name()); };
  auto& initializers = *model.mutable_graph()->mutable_initializer();
  initializers.erase(std::remove_if(initializers.begin(), initializers.end(), is_given),
                     initializers.end());
}

std::string without_given_defaults(std::string file, const Graph& graph) {
  const auto has_default = [&](const GraphInput& one) {
    return graph.values[one.value].is_default;
  };
  if (std::ranges::none_of(graph.inputs, has_default)) return file;
  onnx::ModelProto model;
  parse_model(file, model);
  drop_given_defaults(model, graph);
  return model.SerializeAsString();
}

}  // namespace assay
