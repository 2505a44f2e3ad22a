#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "assay/graph/graph.h"
#include "assay/precision/criteria.h"

namespace assay {

/// The values at which a metric judges some of a graph's outputs.
std::vector<ValueId> judged_values(const Graph& graph, std::span<const ValueId> outputs,
                                   LossMetric metric);

/// The graph's outputs, with each that a Concat makes (through any reshapes or If) replaced by that
/// Concat's inputs, and those in turn, so that large values in one part cannot hide the ruin of
/// another.
std::vector<ValueId> judged_parts(const Graph& graph);
/// The same for some of them.
std::vector<ValueId> judged_parts(const Graph& graph, std::span<const ValueId> outputs);

/// The nodes that put those parts together. No loss would show their rounding.
std::set<NodeId> assembling_nodes(const Graph& graph);

/// For each value, whether a layer's rounding might change its elements.
std::vector<bool> values_after_layers(const Graph& graph);

/// The value before `scores` was transposed to have its channels last, or else `scores`.
ValueId with_channels_first(const Graph& graph, ValueId scores);

/// A list of items that the model picks, whose order or count the least change may alter.
struct Selected {
  bool are_indices = false;  ///< Or else what was gathered by some.
  /// Set for TopK's own indices, which are a list along this axis at each place of the others.
  std::optional<int64_t> axis{};
  bool is_by_column = false;  ///< Whether an item is a column, as NonZero has it, and not a row.

  /// Whether those say where its items are.
  bool keeps_layout() const { return axis || is_by_column; }
};

/// What TopK, NonMaxSuppression and NonZero pick, and what is made of that item by item.
std::map<ValueId, Selected> selected_values(const Graph& graph);

}  // namespace assay
