#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "assay/graph/graph.h"
#include "engine/ops/lowering.h"

namespace assay {

using Operands = std::vector<Operand>;

inline constexpr size_t kAnyInputs = std::numeric_limits<size_t>::max();

/// Everything that Assay knows about one ONNX operator.
struct Operator {
  std::string_view name;
  size_t max_inputs = 1;
  /// Those of the modern form. A node with any other becomes a placeholder.
  std::vector<std::string_view> attributes{};
  /// The shape rule and the kernel call: checks the node, adds its steps, returns its outputs.
  std::function<Operands(Lowering&)> lower{};
  /// Rewrites a node of an older opset in the modern form.
  std::function<void(Node&, Graph&, int opset)> lift{};
};

/// For `lift`: if the node has the attribute, it becomes the constant input number `index`.
void attribute_to_input(Node& node, Graph& graph, const std::string& name, size_t index);

/// The `lift` of an operator whose only change was of that kind.
std::function<void(Node&, Graph&, int)> lift_attribute(std::string name, size_t index);

/// A number or a list of numbers as a tensor. Throws InputError for text.
Tensor attribute_as_tensor(const Attribute& attribute);

/// Gives a node's input by its index, or nothing unless it is a constant.
using ConstantLookup = std::function<std::optional<Tensor>(size_t index)>;

/// The Activation that `node` applies to its first input, if it is one with constant settings.
std::optional<Activation> activation_of(const Node& node, const ConstantLookup& constant_input);

}  // namespace assay
