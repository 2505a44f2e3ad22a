#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "assay/onnx/import.h"

namespace assay {

/// One node of a file, with its weights, as a model of its own.
struct NodeModel {
  struct Input {
    size_t place = 0;  ///< Among the node's.
    std::string name{};
    bool is_half = false;  ///< Whether the file has it as float16, if it is a float.
  };

  OnnxFiles untyped;            ///< It has no inputs yet, since only a run tells their types.
  std::vector<Input> inputs{};  ///< Those that are not weights, each once.
  std::vector<size_t> output_places{};

  /// The whole model, for a value of each of `inputs`.
  OnnxFiles typed_for(std::span<const Tensor> values) const;
};

/// For each placeholder of an imported graph that has no subgraph, unless it is the whole opset
/// that Assay lacks.
std::map<NodeId, NodeModel> models_of_placeholders(const Graph& file);

}  // namespace assay
