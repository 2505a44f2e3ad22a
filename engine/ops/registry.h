#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/ops/operator.h"

namespace assay {

struct OperatorFamily {
  std::string_view kind;
  std::string_view limits;  ///< What ONNX allows and Assay refuses, as Markdown.
  std::vector<Operator> members;
};

/// The registry, in the manual's order.
std::vector<OperatorFamily> operator_families();

/// Every operator that Assay runs, by name.
const std::map<std::string_view, Operator>& operators();

/// Has another operator do part of a node's work, and returns its first output.
Operand lower_as(Lowering& lowering, std::string_view op, const Operands& inputs,
                 const Attributes& attributes = {},
                 ConvolutionAlgorithm algorithm = ConvolutionAlgorithm::Auto);

/// Puts a node of `opset` in the modern form. If Assay cannot run it, this sets its `problem`.
void lift_node(Node& node, Graph& graph, int opset);

/// The operators in the graph and its subgraphs that are not in the registry: sorted, each once.
std::vector<std::string> unsupported_operators(const Graph& graph);

/// Throws an InputError that names every missing operator, or else the first placeholder.
void require_runnable(const Graph& graph);

}  // namespace assay
