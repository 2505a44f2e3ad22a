#include "engine/ops/program_builder.h"

#include <algorithm>

#include "engine/core/transformed.h"
#include "engine/ops/foreign.h"
#include "engine/ops/registry.h"

namespace assay {
namespace {

// Folding may make this much, and this many times what the file holds: enough to unpack 4-bit
// weights to float32, centre them and scale them. More is the mark of a small file that asks for
// gigabytes.
constexpr int64_t kFreeFoldedBytes = int64_t{1} << 29;
constexpr int64_t kFoldedBytesPerStored = 32;
// Some seconds of compiling.
constexpr int64_t kMostUnrolledNodes = 250'000;

}  // namespace

ProgramBuilder::ProgramBuilder(const Graph& graph, std::shared_ptr<WeightStore> weights)
    : graph_(graph), weights_(std::move(weights)) {
  folding_room_ = kFreeFoldedBytes;
}

void ProgramBuilder::add_input(ValueId value, const Layout& layout) {
  program_.inputs.push_back(program_.add_buffer(layout));
  if (value != kNoValue) bind(value, program_.inputs.back());
}

const std::optional<Operand>& ProgramBuilder::operand(ValueId value) const {
  std::optional<Operand>& known = operands_[value];
  if (const Tensor* constant = graph_.constant(value); constant != nullptr && !known) {
    known = Operand::of(*constant);
    folding_room_ += kFoldedBytesPerStored * counted_.add(*constant);
  }
  return known;
}

bool ProgramBuilder::knows_inputs_of(const Node& node) const {
  return std::ranges::all_of(node.reads(), [&](ValueId value) {
    const auto known = operands_.find(value);
    return (known != operands_.end() && known->second) || graph_.constant(value) != nullptr;
  });
}

Lowering ProgramBuilder::lowering_of(const Node& node) {
  if (!node.problem.empty() && !node.foreign) throw InputError(node.problem);
  const auto given = [&](ValueId value) {
    return value == kNoValue ? std::nullopt : operand(value);
  };
  return {node, transformed(node.inputs, given), program_, weights_, &survey_};
}

void ProgramBuilder::lower(const Node& node) {
  // A survey is its own node's, whatever became of that one.
  if (surveyor_ != nullptr && surveyor_ != &node) survey_.reset();
  surveyor_ = &node;
  Lowering lowering = lowering_of(node);
  if (folding_room_ < 0 && node.op != "Constant") {
    refuse(
        "the constants that the model computes are past the limit of {} MiB plus {} times its "
        "weights",
        kFreeFoldedBytes >> 20, kFoldedBytesPerStored);
  }
  const Operands outputs =
      node.foreign ? lower_foreign(lowering) : operators().at(node.op).lower(lowering);
  survey_.reset();
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    if (node.outputs[index] == kNoValue) continue;
    if (index >= outputs.size()) refuse("output {} is not supported", index);
    bind(node.outputs[index], outputs[index]);
    const std::optional<Tensor>& storage = outputs[index].storage;
    if (!storage) continue;
    folding_room_ += counted_.add(*storage) * (node.op == "Constant" ? kFoldedBytesPerStored : -1);
  }
}

const Subgraph& ProgramBuilder::branch_of(const Node& node) {
  const Lowering lowering = lowering_of(node);
  const Operand& condition = lowering.input(0);
  if (condition.dtype() != DType::Bool || condition.size() != 1) {
    refuse("its condition is {}, and must be one bool", format_layout(condition.layout));
  }
  return node.subgraphs[*lowering.constant_input(0).data<bool>() ? 0 : 1];
}

void ProgramBuilder::join(const Node& node, const Subgraph& branch) {
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    if (node.outputs[index] == kNoValue) continue;
    const Value& value = graph_.values[branch.outputs[index]];
    if (!value.problem.empty()) refuse("\"{}\": {}", value.name, value.problem);
    if (const auto& output = operand(branch.outputs[index])) bind(node.outputs[index], *output);
  }
}

void ProgramBuilder::count_pass(const Subgraph& body) {
  ++unrolled_nodes_;
  for_each_node(body.nodes, [&](const Node& node) {
    ++unrolled_nodes_;
    auto pass = program_.work.extract(node.id);
    if (!pass) return;
    pass.mapped().macs += earlier_passes_[node.id].macs;
    earlier_passes_[node.id] = std::move(pass.mapped());
  });
  if (unrolled_nodes_ > kMostUnrolledNodes)
    refuse("loops that unroll to over {} nodes are not supported", kMostUnrolledNodes);
}

Program ProgramBuilder::finish(Operands outputs) && {
  for (const auto& [node, earlier] : earlier_passes_) {
    const auto [last, is_new] = program_.work.emplace(node, earlier);
    if (!is_new) last->second.macs += earlier.macs;
  }
  program_.outputs = std::move(outputs);
  return std::move(program_);
}

void require_fitting_inputs(const Graph& graph, std::span<const Layout> inputs) {
  if (inputs.size() != graph.inputs.size()) {
    refuse("the graph takes {} inputs, and {} were given", graph.inputs.size(), inputs.size());
  }
  for (size_t index = 0; index < inputs.size(); ++index) {
    const GraphInput& input = graph.inputs[index];
    if (inputs[index].dtype() != input.dtype || !input.accepts(inputs[index].shape())) {
      refuse("\"{}\" is {}, but the model takes {} {}", graph.values[input.value].name,
             format_layout(inputs[index]), kDTypeNames.name(input.dtype),
             input.format_dimensions());
    }
  }
}

}  // namespace assay
