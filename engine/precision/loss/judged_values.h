#pragma once

#include <optional>
#include <set>
#include <span>
#include <vector>

#include "assay/graph/graph.h"
#include "assay/precision/criteria.h"

namespace assay {

/// The values at which a metric judges each of a graph's outputs. A relative error replaces an
/// output that a Concat makes (through any reshapes or If) by that Concat's inputs, and those in
/// turn, so that large values in one part cannot hide the ruin of another. The default metric also
/// looks behind the addition of what only the inputs' shapes decide, as a detector's grid is.
/// An output that is not judged has none.
std::vector<std::vector<ValueId>> judged_values_by_output(const Graph& graph, LossMetric metric);

/// Whether an output is a decoder's key-value cache, and the metric leaves it out. The other
/// outputs show its error, since later positions attend to the same keys and values.
bool is_unjudged_cache(const Graph& graph, ValueId output, LossMetric metric);

/// All of those values, each once.
std::vector<ValueId> judged_values(const Graph& graph, LossMetric metric);

/// The nodes that put those parts together. No loss would show their rounding.
std::set<NodeId> assembling_nodes(const Graph& graph);

/// The value before `scores` was transposed to have its channels last, or else `scores`.
ValueId with_channels_first(const Graph& graph, ValueId scores);

/// A list of items that the model picks, whose order or count the least change may alter.
struct Selected {
  /// Set for TopK's own indices, which are a list along this axis at each place of the others.
  std::optional<int64_t> axis{};
  bool is_by_column = false;  ///< Whether an item is a column, as NonZero has it, and not a row.

  /// Whether those say where its items are.
  bool keeps_layout() const { return axis || is_by_column; }
};

/// What the graph says of a value.
struct ValueKind {
  bool may_change = false;  ///< Whether a layer's rounding might change its elements.
  /// Whether it then changes only in steps, as after a comparison, and so mostly not at all.
  bool is_stepped = false;
  bool is_squashed = false;  ///< Whether a sigmoid or a softmax lies between it and the last layer.
  /// Set for what TopK, NonMaxSuppression and NonZero pick, and what is made of that item by item.
  std::optional<Selected> selected{};
  /// Whether it is a language model's output, and not its logits, as a hidden state is.
  bool is_beside_logits = false;
};

/// For each of the graph's values.
std::vector<ValueKind> value_kinds(const Graph& graph);

}  // namespace assay
