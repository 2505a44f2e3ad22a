#include <algorithm>

#include "engine/ops/operator.h"

namespace assay {
namespace {

// Puts the branches in a known order: "then" first.
void lift_if(Node& node, Graph& /*graph*/, int /*opset*/) {
  std::ranges::sort(node.subgraphs, std::greater(), &Subgraph::attribute);
  if (node.subgraphs.size() != 2 || node.subgraphs[0].attribute != "then_branch" ||
      node.subgraphs[1].attribute != "else_branch") {
    refuse("it must have a then_branch and an else_branch, and no other graph");
  }
  for (const Subgraph& branch : node.subgraphs) {
    if (branch.outputs.size() == node.outputs.size()) continue;
    refuse("it has {} outputs, and its {} has {}", node.outputs.size(), branch.attribute,
           branch.outputs.size());
  }
}

// Compiling a skeleton follows ProgramBuilder::branch_of() instead of coming here.
Operands lower_if(Lowering& /*lowering*/) {
  refuse("branches are supported only in a skeleton compiled from a graph");
}

}  // namespace

std::vector<Operator> control_operators() { return {{"If", 1, {}, lower_if, lift_if}}; }

}  // namespace assay
