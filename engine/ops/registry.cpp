#include "assay/ops/registry.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace assay {

// Each family is the function of that name in operators/.
#define ASSAY_REGISTER(family)           \
  extern std::vector<Operator> family(); \
  for (const Operator& entry : family()) table.emplace(entry.name, entry)

const std::map<std::string_view, Operator>& operators() {
  static const auto registered = [] {
    std::map<std::string_view, Operator> table;
    ASSAY_REGISTER(arithmetic_operators);
    ASSAY_REGISTER(cast_operators);
    ASSAY_REGISTER(concat_operators);
    ASSAY_REGISTER(constant_operators);
    ASSAY_REGISTER(control_operators);
    ASSAY_REGISTER(conv_operators);
    ASSAY_REGISTER(matmul_operators);
    ASSAY_REGISTER(non_max_suppression_operators);
    ASSAY_REGISTER(non_zero_operators);
    ASSAY_REGISTER(normalization_operators);
    ASSAY_REGISTER(pad_operators);
    ASSAY_REGISTER(pool_operators);
    ASSAY_REGISTER(reduce_operators);
    ASSAY_REGISTER(reshape_operators);
    ASSAY_REGISTER(resize_operators);
    ASSAY_REGISTER(slice_operators);
    ASSAY_REGISTER(unary_operators);
    return table;
  }();
  return registered;
}

#undef ASSAY_REGISTER

void lift_node(Node& node, Graph& graph, int opset) {
  const auto entry = operators().find(node.op);
  if (entry == operators().end()) {
    node.problem = fmt::format("the operator {} is not supported", node.op);
    return;
  }
  const Operator& definition = entry->second;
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
}

std::vector<std::string> unsupported_operators(const Graph& graph) {
  std::set<std::string> names;
  for_each_node(graph.nodes, [&](const Node& node, const Node* /*parent*/) {
    if (!operators().contains(node.op)) names.insert(node.op);
  });
  return {names.begin(), names.end()};
}

void require_runnable(const Graph& graph) {
  if (const auto missing = unsupported_operators(graph); !missing.empty()) {
    refuse("the model uses operators that Assay does not support: {}", fmt::join(missing, ", "));
  }
  for_each_node(graph.nodes, [](const Node& node, const Node* /*parent*/) {
    if (!node.problem.empty()) refuse("{}: {}", node.label(), node.problem);
  });
  for (const GraphInput& input : graph.inputs) {
    if (const Value& value = graph.values[input.value]; !value.problem.empty()) {
      refuse("input \"{}\": {}", value.name, value.problem);
    }
  }
}

}  // namespace assay
