#pragma once

#include <map>
#include <string>

#include "assay/graph/graph.h"

namespace assay {

/// What the file says of where a layer's weights come from, which simplifying a graph hides.
struct WeightSource {
  std::optional<NodeId> shared_with{};  ///< The first of several layers that read them.
  std::string obstacle{};               ///< Why they must stay as they are; empty if they need not.
};

/// Whether an operator gives its input again, in a new shape or type.
inline bool only_restates_weights(const std::string& op) {
  return op == "Identity" || op == "Transpose" || op == "Reshape" || op == "Cast";
}

/// For each layer of an imported graph.
std::map<NodeId, WeightSource> find_weight_sources(const Graph& file);

}  // namespace assay
