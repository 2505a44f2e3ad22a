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

}  // namespace assay
