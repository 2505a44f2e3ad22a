#pragma once

#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "assay/tensor/tensor.h"
#include "engine/ops/operator.h"

namespace assay {

/// Measures the memory of constants, several of which may be the same tensor.
class ConstantTally {
 public:
  /// The bytes of its distinct elements, or 0 if they have been counted before.
  int64_t add(const Tensor& constant) {
    if (!counted_.insert(constant.raw()).second) return 0;
    return constant.layout().distinct_size() * element_bytes(constant.dtype());
  }

 private:
  std::unordered_set<const std::byte*> counted_;
};

/// Lowers a graph's nodes, in order, into a Program. The graph must outlive it.
class ProgramBuilder {
 public:
  explicit ProgramBuilder(const Graph& graph,
                          std::shared_ptr<WeightStore> weights = std::make_shared<WeightStore>());

  /// Call for the inputs in order, before any node. With kNoValue it adds only the buffer.
  void add_input(ValueId value, const Layout& layout);
  void bind(ValueId value, const Operand& operand) { operands_[value] = operand; }

  /// Empty until the value's maker has been lowered.
  const std::optional<Operand>& operand(ValueId value) const;
  /// Of the values that have been made or asked for.
  const auto& operands() const { return operands_; }
  bool knows_inputs_of(const Node& node) const;

  /// Throws InputError, without naming the node, if it is a placeholder or its inputs do not fit,
  /// and ValueNeeded.
  void lower(const Node& node);
  /// What the node that last threw ValueNeeded left. Lowering it again goes on from there.
  std::optional<Survey>& survey() { return survey_; }

  /// The branch that an If takes. Throws as lower() does.
  const Subgraph& branch_of(const Node& node);
  /// Makes the outputs of a lowered branch those of its If.
  void join(const Node& node, const Subgraph& branch);

  /// For a node that lower() does not take whole. Throws if it is a placeholder.
  Lowering lowering_of(const Node& node);
  /// Call after each pass through a loop's body, so that its work adds up. Throws InputError once
  /// too many nodes have been unrolled.
  void count_pass(const Subgraph& body);

  /// The program so far.
  Program finish(Operands outputs) &&;

 private:
  const Graph& graph_;
  std::shared_ptr<WeightStore> weights_;
  // Constants enter when first asked for, so that a small part of a large graph costs little.
  mutable std::unordered_map<ValueId, std::optional<Operand>> operands_;
  mutable ConstantTally counted_;  // The constants in `folding_room_`.
  mutable int64_t folding_room_;   // In bytes.
  std::optional<Survey> survey_;
  const Node* surveyor_ = nullptr;
  Program program_;
  std::map<NodeId, NodeWork> earlier_passes_;
  int64_t unrolled_nodes_ = 0;
};

/// Throws an InputError that names the input that the graph does not take.
void require_fitting_inputs(const Graph& graph, std::span<const Layout> inputs);

}  // namespace assay
