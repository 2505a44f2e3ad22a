#include "experiments/studies/conv/conv_study.h"

#include <fmt/format.h>

#include <algorithm>

#include "assay/kernels/convolution.h"
#include "assay/onnx/import.h"
#include "assay/tuning/layer_sizes.h"
#include "assay/tuning/tuner.h"
#include "engine/formats/file.h"
#include "engine/skeleton/input_layouts.h"
#include "engine/tuning/layer_list.h"

namespace assay {
namespace {

void require_scheme_fits(const ConvolutionGeometry& geometry, Scheme scheme) {
  if (scheme_bits(scheme) > 8 || Convolution::supports_int8(geometry)) return;
  refuse("its sums are so long that they could overflow in {}", kSchemeNames.name(scheme));
}

void read_listed_layers(const ConvOptions& options, ConvResult& result) {
  const std::string path = options.input.string();
  if (!options.shapes.empty()) refuse("{}: a layer list takes no --shape", path);
  const LayerList list = read_layer_list(options.input);
  result.provenance.inputs.push_back({"layers", path, list.hash});
  result.notes = list.notes;
  for (const ListedLayer& layer : list.layers) {
    located_at(fmt::format("{}: line {}, layer {:?}", path, layer.line, layer.name),
               [&] { require_scheme_fits(layer.geometry, options.scheme); });
    result.layers.push_back({layer.name, layer.geometry});
  }
}

// Throws an InputError that says why, if the node cannot be timed.
ConvLayer layer_of_node(const NodeSummary& node, Scheme scheme) {
  if (!node.problem.empty()) refuse("{}", node.problem);
  if (!node.geometry) refuse("the shape of its input is not known");
  require_tunable(*node.geometry);
  require_scheme_fits(*node.geometry, scheme);
  return {node.name, *node.geometry, node.id};
}

void read_model_layers(const Graph& graph, const ConvOptions& options, ConvResult& result) {
  const GraphSummary summary = summarize(graph, assume_layouts(graph, options.shapes));
  result.notes = summary.notes;
  std::map<std::string, std::vector<std::string>> left_out;  // Names, by reason.
  for (const NodeSummary& node : summary.nodes) {
    if (node.op != "Conv" && node.op != "ConvTranspose") continue;
    if (node.folded || node.untaken) continue;
    try {
      result.layers.push_back(layer_of_node(node, options.scheme));
    } catch (const InputError& error) {
      left_out[error.what()].push_back(node.name);
    }
  }
  for (const auto& [reason, names] : left_out) {
    const std::string others =
        names.size() > 1 ? fmt::format(", with {} more", names.size() - 1) : "";
    result.notes.push_back(
        fmt::format("The node {:?} is left out{}: {}.", names.front(), others, reason));
  }
  if (!left_out.empty() && !summary.unsupported_ops.empty()) {
    result.notes.push_back(
        fmt::format("Unsupported operators: {}.", fmt::join(summary.unsupported_ops, ", ")));
  }
  if (!result.layers.empty()) return;
  if (left_out.empty()) refuse("the model has no Conv or ConvTranspose node to time");
  refuse("no layer can be timed. {}", fmt::join(result.notes, " "));
}

int64_t model_weight_bytes(const Graph& graph, const ConvResult& result) {
  int64_t stored = 0;
  for (const Value& value : graph.values) {
    if (value.constant) stored += value.constant->size();
  }
  // A model may work its weights out, and store next to nothing.
  int64_t used = 0;
  for (const ConvLayer& layer : result.layers) {
    used += layer.geometry.out_channels * layer.geometry.group_inputs() * layer.geometry.taps();
  }
  return std::max(stored, used) * scheme_bits(result.scheme) / 8;
}

}  // namespace

int64_t read_conv_layers(const ConvOptions& options, ConvResult& result) {
  if (extension_of(options.input) != ".onnx") {
    read_listed_layers(options, result);
    return kLargeModelBytes;
  }
  const Graph graph = outline_onnx(options.input);
  result.provenance.inputs.push_back({"model", options.input.string(), graph.hash});
  located_at(options.input.string(), [&] { read_model_layers(graph, options, result); });
  return model_weight_bytes(graph, result);
}

}  // namespace assay
