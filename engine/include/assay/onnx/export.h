#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "assay/graph/graph.h"
#include "assay/onnx/import.h"

namespace assay {

inline bool quantizes_any(const Plan& plan) {
  return std::ranges::any_of(plan.nodes,
                             [](const auto& entry) { return is_quantized(entry.second.scheme); });
}

/// How an export is stored, and what a copy of one needs in order to be measured.
struct ExportOptions {
  /// Values to add after the outputs. One inside a branch is float32, and is empty in a run that
  /// does not take it.
  std::vector<ValueId> watched{};
  /// Whether nodes and values are renamed so that read_tag() can tell what they stand for.
  bool is_tagged = false;
  int least_opset = 0;
  /// Whether each input that the graph is given loses its default. ONNX Runtime lets a caller give
  /// such an input, but OpenVINO and TensorRT take it for a constant.
  bool drops_given_defaults = false;
  /// A model that would be larger has its weights in a second file, of this name.
  int64_t most_model_bytes = INT32_MAX;
  std::string data_name = "model.onnx.data";
};

/// An imported model's file, edited as `plan` says, in the dialect of the plan's runtime. All that
/// the plan leaves alone stays as the file has it, and the opset is raised only if a new node needs
/// that. With nothing to quantise, it is the very file, with any external weights moved into it if
/// they fit. Throws InputError for a graph that came from no file or cannot run, a file that has
/// changed, or a plan for another model.
OnnxFiles encode_onnx_files(const Graph& graph, const Plan& plan = {},
                            const ExportOptions& options = {});

/// The same as one file. Throws InputError too if that would pass 2 GiB.
std::string encode_onnx(const Graph& graph, const Plan& plan = {},
                        const ExportOptions& options = {});

/// Writes the model to `path`, and any data beside it. If that fails, both are left as they were.
void write_onnx_files(const OnnxFiles& files, const std::filesystem::path& path);

struct NodeTag {
  NodeId node = 0;
  bool converts = false;  ///< Whether it only quantises or dequantises for that node.
};

/// The first tag in a name that a runtime has made from those of a tagged export.
std::optional<NodeTag> read_tag(std::string_view name);

}  // namespace assay
