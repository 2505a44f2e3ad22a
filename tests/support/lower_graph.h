#pragma once

#include "engine/ops/program_builder.h"

namespace assay {

/// The steps of a graph of one stage with no If, before any are fused or linked.
inline Program lower_graph(const Graph& graph, std::span<const Layout> inputs,
                           std::shared_ptr<WeightStore> weights) {
  ProgramBuilder builder(graph, std::move(weights));
  for (size_t index = 0; index < inputs.size(); ++index) {
    builder.add_input(graph.inputs[index].value, inputs[index]);
  }
  for (const Node& node : graph.nodes) builder.lower(node);
  Operands outputs(graph.outputs.size());
  for (size_t index = 0; index < outputs.size(); ++index) {
    outputs[index] = *builder.operand(graph.outputs[index]);
  }
  return std::move(builder).finish(std::move(outputs));
}

}  // namespace assay
