#include "experiments/studies/model/inspect_study.h"

#include <nlohmann/json.hpp>

#include "assay/onnx/import.h"
#include "assay/skeleton/summarize.h"
#include "experiments/studies/graph_file.h"
#include "experiments/studies/runnable_model.h"

namespace assay {

InspectResult run_inspect(const InspectOptions& options) {
  InspectResult result{provenance_of(options.run), {}};
  const Graph graph = import_onnx(options.model);
  result.provenance.inputs.push_back({"model", options.model.string(), graph.hash});
  if (!options.shapes.empty()) result.provenance.options["shape"] = format_shapes(options.shapes);
  result.graph = located_at(options.model.string(), [&] {
    return summarize(graph, assume_layouts(graph, options.shapes));
  });
  return result;
}

Json to_json(const InspectResult& result) {
  Json json = result_header("inspect", result.provenance);
  write_graph_fields(result.graph, json);
  return json;
}

}  // namespace assay
