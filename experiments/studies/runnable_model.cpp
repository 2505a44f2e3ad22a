#include "experiments/studies/runnable_model.h"

#include "assay/onnx/import.h"
#include "assay/ops/registry.h"

namespace assay {

Graph load_runnable_model(const std::filesystem::path& path, Provenance& provenance) {
  Graph graph = import_onnx(path);
  located_at(path.string(), [&] { require_runnable(graph); });
  provenance.inputs.push_back({"model", path.string(), graph.hash});
  return graph;
}

std::string format_shapes(const std::map<std::string, Shape>& shapes) {
  std::string text;
  for (const auto& [name, shape] : shapes) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, format_shape(shape));
  }
  return text;
}

}  // namespace assay
