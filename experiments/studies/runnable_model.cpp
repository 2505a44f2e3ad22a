#include "experiments/studies/runnable_model.h"

#include <fmt/format.h>

#include <charconv>

#include "assay/formats/file.h"
#include "assay/onnx/import.h"
#include "assay/ops/registry.h"
#include "experiments/studies/image_flags.h"

namespace assay {

Graph load_runnable_model(const std::filesystem::path& path, Provenance& provenance,
                          const std::filesystem::path& samples, const ImageOptions& images) {
  Graph graph = import_onnx(
      path, samples.empty() ? std::set<std::string>() : sample_array_names(samples, images));
  located_at(path.string(), [&] { require_runnable(graph); });
  provenance.inputs.push_back({"model", path.string(), graph.hash});
  return graph;
}

void require_inputs_of_plan(const GraphSummary& planned, const Graph& graph) {
  std::set<std::string> given = input_names(graph);
  for (const PortSummary& input : planned.inputs) {
    if (given.erase(input.name) > 0) continue;
    refuse("the plan was made with samples of \"{}\", and these have none", input.name);
  }
  if (given.empty()) return;
  refuse(
      "the plan was made with the default of \"{}\", and these samples give it: make a plan with "
      "them",
      *given.begin());
}

std::map<std::string, Shape> parse_shapes(const std::vector<std::string>& flags) {
  std::map<std::string, Shape> shapes;
  for (const std::string& flag : flags) {
    const auto malformed = [&] { refuse("--shape {}: write it as NAME=1x3x224x224", flag); };
    const size_t equals = flag.rfind('=');
    if (equals == std::string::npos) malformed();
    Shape shape;
    const char* end = flag.data() + flag.size();
    for (const char* at = flag.data() + equals; at != end;) {
      const auto [next, error] = std::from_chars(at + 1, end, shape.emplace_back());
      const bool separated = next == end || *next == 'x' || *next == 'X' || *next == ',';
      if (error != std::errc() || shape.back() < 0 || !separated) malformed();
      at = next;
    }
    shapes[flag.substr(0, equals)] = shape;
  }
  return shapes;
}

std::string format_shapes(const std::map<std::string, Shape>& shapes) {
  std::string text;
  for (const auto& [name, shape] : shapes) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, format_shape(shape));
  }
  return text;
}

Samples load_samples(const Graph& graph, const std::filesystem::path& path,
                     const ImageOptions& images, Provenance& provenance, const Monitor& monitor) {
  Samples samples = read_samples(graph, path, {images}, monitor);
  provenance.inputs.push_back({"samples", path.string(), samples.hash});
  provenance.options.merge(flags_of(images));
  if (!samples.preprocessor.empty()) {
    provenance.inputs.push_back(
        {"preprocessor", samples.preprocessor.string(), file_hash(samples.preprocessor)});
  }
  return samples;
}

}  // namespace assay
