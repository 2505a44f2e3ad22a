#include "experiments/studies/runnable_model.h"

#include <fmt/format.h>

#include <charconv>

#include "assay/onnx/import.h"
#include "assay/ops/registry.h"

namespace assay {

Graph load_runnable_model(const std::filesystem::path& path, Provenance& provenance) {
  Graph graph = import_onnx(path);
  located_at(path.string(), [&] { require_runnable(graph); });
  provenance.inputs.push_back({"model", path.string(), graph.hash});
  return graph;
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
  const auto record = [&](const char* flag, const std::vector<float>& values) {
    if (!values.empty()) provenance.options[flag] = fmt::format("{}", fmt::join(values, ","));
  };
  record("mean", images.mean);
  record("std", images.std);
  if (images.bgr) provenance.options["bgr"] = "true";
  return samples;
}

}  // namespace assay
