#include "engine/ops/registry.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

namespace assay {

// Each family is the function of that name in operators/, and a row of the manual's table.
#define ASSAY_REGISTER(family, kind, limits) \
  extern std::vector<Operator> family();     \
  families.push_back({kind, limits, family()})

std::vector<OperatorFamily> operator_families() {
  std::vector<OperatorFamily> families;
  ASSAY_REGISTER(conv_operators, "convolution",
                 "float32; 1-D to 3-D. Integer schemes need constant weights and bias.");
  ASSAY_REGISTER(product_operators, "products",
                 "Integer schemes need a constant matrix as the second input.");
  ASSAY_REGISTER(attention_operators, "attention", "");
  ASSAY_REGISTER(recurrent_operators, "recurrent layers", "float32");
  ASSAY_REGISTER(
      pool_operators, "pooling",
      "Windows take float32, and MaxPool 8-bit integers too. Padding is narrower than the window.");
  ASSAY_REGISTER(resize_operators, "resizing", "Linear and cubic take float32 and 8-bit integers.");
  ASSAY_REGISTER(sampling_operators, "sampling", "`DeformConv` is 2-D.");
  ASSAY_REGISTER(signal_operators, "signals", "");
  ASSAY_REGISTER(normalization_operators, "normalisation", "");
  ASSAY_REGISTER(activation_operators, "activations", "");
  ASSAY_REGISTER(unary_operators, "maths", "");
  ASSAY_REGISTER(arithmetic_operators, "arithmetic", "");
  ASSAY_REGISTER(logic_operators, "logic", "");
  ASSAY_REGISTER(reduce_operators, "reductions", "");
  ASSAY_REGISTER(loss_operators, "losses", "");
  ASSAY_REGISTER(random_operators, "random numbers", "");
  ASSAY_REGISTER(type_operators, "types", "`BitCast` takes no type that is held as another.");
  ASSAY_REGISTER(quantized_operators, "quantised forms", "");
  ASSAY_REGISTER(reshape_operators, "shapes",
                 "Dropout drops nothing, so training with a ratio above 0 is refused.");
  ASSAY_REGISTER(part_operators, "parts", "");
  ASSAY_REGISTER(gather_operators, "indexing", "");
  ASSAY_REGISTER(placement_operators, "placing", "");
  ASSAY_REGISTER(constant_operators, "constants and patterns", "");
  ASSAY_REGISTER(value_shape_operators, "shapes from values",
                 "Each ends a [stage](skeletons.md#stages) where it needs a value.");
  ASSAY_REGISTER(sequence_operators, "sequences and optionals",
                 "Neither can be a model's input or output.");
  ASSAY_REGISTER(fused_operators, "fused by ONNX Runtime", "");
  ASSAY_REGISTER(fused_attention_operators, "attention fused by ONNX Runtime",
                 "No packed inputs, quantised caches or shared buffers, except in "
                 "`GroupQueryAttention`, which takes packed inputs and a cache of any length.");
  return families;
}

#undef ASSAY_REGISTER

const std::map<std::string_view, Operator>& operators() {
  static const auto registered = [] {
    std::map<std::string_view, Operator> table;
    for (const OperatorFamily& family : operator_families()) {
      for (const Operator& entry : family.members) table.emplace(entry.name, entry);
    }
    return table;
  }();
  return registered;
}

Operand lower_as(Lowering& lowering, std::string_view op, const Operands& inputs,
                 const Attributes& attributes, ConvolutionAlgorithm algorithm) {
  Node part{lowering.node().id, lowering.node().name, std::string(op)};
  part.attributes = attributes;
  part.plan.algorithm = algorithm;
  Lowering nested = lowering.nested(part, {inputs.begin(), inputs.end()});
  try {
    Operand result = operators().at(op).lower(nested)[0];
    if (!result.is_constant()) lowering.stop_folding();
    return result;
  } catch (const ValueNeeded&) {
    // A stage can hand over only the node's own inputs, so it would be asked for without end.
    refuse("{} of values that are not constant is not supported here", op);
  }
}

void lift_node(Node& node, Graph& graph, int opset) {
  const auto entry = operators().find(node.op);
  if (entry == operators().end()) {
    node.problem = fmt::format("the operator {} is not supported", node.op);
    return;
  }
  const Operator& definition = entry->second;
  const auto stored = std::tuple(node.op, node.inputs, node.outputs);
  try {
    if (definition.lift) definition.lift(node, graph, opset);
    if (node.inputs.size() > definition.max_inputs) {
      refuse("it has {} inputs, and takes at most {}", node.inputs.size(), definition.max_inputs);
    }
    for (const auto& [name, value] : node.attributes.entries) {
      if (std::ranges::count(definition.attributes, name) == 0) {
        refuse("the attribute \"{}\" is not supported", name);
      }
    }
  } catch (const InputError& error) {
    node.problem = error.what();
  }
  // Another runtime may yet run it, as the file has it.
  if (!node.problem.empty() && node.subgraphs.empty())
    std::tie(node.op, node.inputs, node.outputs) = stored;
}

std::vector<std::string> unsupported_operators(const Graph& graph) {
  std::set<std::string> names;
  for_each_node(graph.nodes, [&](const Node& node) {
    if (!operators().contains(node.op)) names.insert(node.op);
  });
  return {names.begin(), names.end()};
}

void require_runnable(const Graph& graph) {
  std::set<std::string> missing;
  for_each_node(graph.nodes, [&](const Node& node) {
    if (!node.foreign && !operators().contains(node.op)) missing.insert(node.op);
  });
  if (!missing.empty())
    refuse("the model uses operators that Assay does not support: {}", fmt::join(missing, ", "));
  for_each_node(graph.nodes, [](const Node& node) {
    if (!node.problem.empty() && !node.foreign) refuse("{}: {}", node.label(), node.problem);
  });
  for (const Value& value : graph.values) {
    if (value.constant && value.constant->is_unread())
      refuse("the weights \"{}\" were left in their file, so the graph cannot run", value.name);
  }
  for (const GraphInput& input : graph.inputs) {
    if (const Value& value = graph.values[input.value]; !value.problem.empty()) {
      refuse("input \"{}\": {}", value.name, value.problem);
    }
  }
}

}  // namespace assay
