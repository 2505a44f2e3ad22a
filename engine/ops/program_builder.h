#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "assay/ops/operator.h"

namespace assay {

/// Lowers a graph's nodes, in order, into a Program. The graph must outlive it.
class ProgramBuilder {
 public:
  explicit ProgramBuilder(const Graph& graph,
                          std::shared_ptr<WeightStore> weights = std::make_shared<WeightStore>());

  /// Call for the inputs in order, before any node.
  void add_input(ValueId value, const Layout& layout);

  /// Empty until the value's maker has been lowered.
  const std::optional<Operand>& operand(ValueId value) const { return operands_[value]; }
  bool knows_inputs_of(const Node& node) const;

  /// Throws InputError, without naming the node, if it is a placeholder or its inputs do not fit.
  void lower(const Node& node);

  /// The program so far, with those of the graph's outputs that are known.
  Program finish() &&;

 private:
  const Graph& graph_;
  std::shared_ptr<WeightStore> weights_;
  std::vector<std::optional<Operand>> operands_;
  Program program_;
};

/// Lowers a whole graph. Throws an InputError that names the node or input at fault.
Program lower_graph(const Graph& graph, std::span<const Layout> inputs,
                    std::shared_ptr<WeightStore> weights);

}  // namespace assay
