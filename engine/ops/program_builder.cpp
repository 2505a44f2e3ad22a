#include "assay/ops/program_builder.h"

#include <algorithm>

#include "assay/ops/registry.h"

namespace assay {

ProgramBuilder::ProgramBuilder(const Graph& graph, std::shared_ptr<WeightStore> weights)
    : graph_(graph), weights_(std::move(weights)), operands_(graph.values.size()) {
  for (size_t value = 0; value < operands_.size(); ++value) {
    if (const auto& constant = graph.values[value].constant) {
      operands_[value] = Operand::of(*constant);
    }
  }
}

void ProgramBuilder::add_input(ValueId value, const Layout& layout) {
  operands_[value] = program_.inputs.emplace_back(program_.add_buffer(layout));
}

bool ProgramBuilder::knows_inputs_of(const Node& node) const {
  return std::ranges::all_of(node.reads(),
                             [&](ValueId value) { return operands_[value].has_value(); });
}

void ProgramBuilder::lower(const Node& node) {
  if (!node.problem.empty()) throw InputError(node.problem);
  std::vector<std::optional<Operand>> inputs;
  inputs.reserve(node.inputs.size());
  for (const ValueId value : node.inputs) {
    inputs.push_back(value == kNoValue ? std::nullopt : operands_[value]);
  }
  Lowering lowering(node, std::move(inputs), program_, weights_);
  const Operands outputs = operators().at(node.op).lower(lowering);
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    if (node.outputs[index] == kNoValue) continue;
    if (index >= outputs.size()) refuse("output {} is not supported", index);
    operands_[node.outputs[index]] = outputs[index];
  }
}

Program ProgramBuilder::finish() && {
  for (const ValueId value : graph_.outputs) {
    if (operands_[value]) program_.outputs.push_back(*operands_[value]);
  }
  return std::move(program_);
}

Program lower_graph(const Graph& graph, std::span<const Layout> inputs,
                    std::shared_ptr<WeightStore> weights) {
  require_runnable(graph);
  if (inputs.size() != graph.inputs.size()) {
    refuse("the graph takes {} inputs, and {} were given", graph.inputs.size(), inputs.size());
  }
  ProgramBuilder builder(graph, std::move(weights));
  for (size_t index = 0; index < inputs.size(); ++index) {
    const GraphInput& input = graph.inputs[index];
    if (inputs[index].dtype() != input.dtype || !input.accepts(inputs[index].shape())) {
      refuse("\"{}\" is {}, but the model takes {} {}", graph.values[input.value].name,
             format_layout(inputs[index]), kDTypeNames.name(input.dtype),
             input.format_dimensions());
    }
    builder.add_input(input.value, inputs[index]);
  }
  for (const Node& node : graph.nodes) located_at(node.label(), [&] { builder.lower(node); });
  for (const ValueId value : graph.outputs) {
    if (!builder.operand(value)) {
      refuse("output \"{}\": {}", graph.values[value].name, graph.values[value].problem);
    }
  }
  return std::move(builder).finish();
}

}  // namespace assay
