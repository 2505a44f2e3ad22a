#pragma once

#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include "engine/ops/program_builder.h"
#include "engine/skeleton/input_layouts.h"

namespace assay {

/// Lowers every node that can be without a run, to learn shapes and costs. Where an If's condition
/// is not known it goes through both branches. The graph must outlive it.
class ShapeWalk {
 public:
  ShapeWalk(const Graph& graph, const AssumedLayouts& inputs);

  /// Empty where the shape is not known.
  const std::optional<Operand>& operand(ValueId value) const { return builder_.operand(value); }
  const std::unordered_set<NodeId>& lowered() const { return lowered_; }
  /// The nodes of branches that these shapes rule out.
  const std::unordered_set<NodeId>& untaken() const { return untaken_; }
  /// Why each node that was tried failed. A branch that fails beside one that does not is a note.
  const std::map<NodeId, std::string>& problems() const { return problems_; }
  const std::vector<std::string>& notes() const { return notes_; }

  /// Not fit to run. Its outputs are all that something beyond its steps would read.
  Program finish() &&;

 private:
  using Failures = std::vector<std::pair<const Node*, std::string>>;

  void walk(const std::vector<Node>& nodes, Failures& failures);
  void walk_if(const Node& node, Failures& failures);
  void walk_both_branches(const Node& node, Failures& failures);
  void hold(const std::vector<ValueId>& values);

  ProgramBuilder builder_;
  std::unordered_set<NodeId> lowered_;
  std::unordered_set<NodeId> untaken_;
  std::map<NodeId, std::string> problems_;
  std::vector<std::string> notes_;
  Operands held_;
  bool noted_values_ = false;
};

}  // namespace assay
