#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "assay/graph/graph.h"

namespace assay {

inline bool quantizes_any(const Plan& plan) {
  return std::ranges::any_of(plan.nodes,
                             [](const auto& entry) { return is_quantized(entry.second.scheme); });
}

/// What a copy of an export needs in order to be measured.
struct ExportOptions {
  /// Values to add after the outputs. One inside a branch is float32, and is empty in a run that
  /// does not take it.
  std::vector<ValueId> watched{};
  /// Whether nodes and values are renamed so that read_tag() can tell what they stand for.
  bool is_tagged = false;
  int least_opset = 0;
};

/// An imported model's file, edited as `plan` says, in the dialect of the plan's runtime. All that
/// the plan leaves alone stays as the file has it, and the opset is raised only if a new node needs
/// that. With nothing to quantise, it is the very file, with any external weights moved into it.
/// Throws InputError for a graph that came from no file or cannot run, a file that has changed, a
/// plan for another model, or more than 2 GiB.
std::string encode_onnx(const Graph& graph, const Plan& plan = {},
                        const ExportOptions& options = {});

struct NodeTag {
  NodeId node = 0;
  bool converts = false;  ///< Whether it only quantises or dequantises for that node.
};

/// The first tag in a name that a runtime has made from those of a tagged export.
std::optional<NodeTag> read_tag(std::string_view name);

}  // namespace assay
