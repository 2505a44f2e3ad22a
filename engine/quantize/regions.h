#pragma once

#include <set>
#include <span>
#include <string_view>

#include "assay/graph/graph.h"

namespace assay {

/// The inputs that hold a node's data, and not its shapes, indices or bounds.
std::span<const ValueId> data_inputs(const Node& node);

/// Whether every result is one of the input's elements, or 0, so that both can have one scale.
bool only_picks_elements(const Node& node);

/// The nodes that lie on a path of `operators` from one of the `sources` to one of the `sinks`:
/// those that can keep values quantised from one layer to the next.
std::set<NodeId> find_region_nodes(const Graph& graph, std::span<const std::string_view> operators,
                                   std::set<ValueId> sources, std::set<ValueId> sinks,
                                   const std::set<NodeId>& kept_out);

}  // namespace assay
