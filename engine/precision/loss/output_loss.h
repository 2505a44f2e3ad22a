#pragma once

#include <set>
#include <span>
#include <vector>

#include "assay/graph/graph.h"
#include "assay/precision/loss/loss_table.h"

namespace assay {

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

// The tensors below are contiguous. Where a plan changes a shape, as it may after NonZero or If, no
// element counts as agreeing.

/// For floats, ‖actual − reference‖² and ‖reference‖², leaving out infinities and masks that agree.
/// For other types, how many elements differ, and how many there are.
LossTerm difference_term(const Tensor& actual, const Tensor& reference);

/// False for floats with no classes to choose from.
bool has_answers(const Tensor& scores);

/// The class that each row picks, along the last axis that has more than one, or in an image, along
/// its channels. An integer output is its own answer.
std::vector<int64_t> top_answers(const Tensor& scores);

/// How many top answers changed, and how many there are.
LossTerm top1_term(const Tensor& actual, const Tensor& reference);

/// How many fewer answers are right, and how many there are. Throws InputError unless there is
/// one label for each answer, and each is a class.
LossTerm accuracy_term(const Tensor& actual, const Tensor& reference,
                       std::span<const int64_t> labels);

}  // namespace assay
