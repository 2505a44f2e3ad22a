#pragma once

#include <functional>
#include <optional>

#include "assay/graph/graph.h"

namespace assay {

/// Gives a node's input by its index, or nothing unless it is a constant.
using ConstantLookup = std::function<std::optional<Tensor>(size_t index)>;

/// The Activation that `node` applies to its first input, if it is one with constant settings.
std::optional<Activation> activation_of(const Node& node, const ConstantLookup& constant_input);

}  // namespace assay
