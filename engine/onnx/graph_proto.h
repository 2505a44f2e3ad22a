#pragma once

#include "assay/graph/graph.h"

namespace onnx {
class GraphProto;
}

namespace assay {

/// Resolves names to values, numbers and lifts the nodes, and sorts them. Throws InputError.
Graph decode_graph(const onnx::GraphProto& proto, int opset);

/// Whether a domain's operators are the standard ones.
inline bool is_standard_domain(const std::string& domain) {
  return domain.empty() || domain == "ai.onnx";
}

}  // namespace assay
