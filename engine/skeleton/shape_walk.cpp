#include "engine/skeleton/shape_walk.h"

#include <algorithm>

namespace assay {

ShapeWalk::ShapeWalk(const Graph& graph, const AssumedLayouts& inputs) : builder_(graph) {
  for (size_t index = 0; index < graph.inputs.size(); ++index) {
    if (const auto& layout = inputs.layouts[index]) {
      builder_.add_input(graph.inputs[index].value, *layout);
    }
  }
  Failures failures;
  walk(graph.nodes, failures);
  for (auto& [node, problem] : failures) problems_[node->id] = std::move(problem);
  hold(graph.outputs);
}

Program ShapeWalk::finish() && { return std::move(builder_).finish(std::move(held_)); }

void ShapeWalk::hold(const std::vector<ValueId>& values) {
  for (const ValueId value : values) {
    if (value == kNoValue) continue;
    if (const auto& known = operand(value)) held_.push_back(*known);
  }
}

void ShapeWalk::walk(const std::vector<Node>& nodes, Failures& failures) {
  for (const Node& node : nodes) {
    try {
      if (node.problem.empty() && !node.subgraphs.empty()) {
        walk_if(node, failures);
      } else if (node.problem.empty() && builder_.knows_inputs_of(node)) {
        builder_.lower(node);
        lowered_.insert(node.id);
      }
    } catch (const ValueNeeded&) {
      if (!std::exchange(noted_values_, true)) {
        notes_.push_back(
            fmt::format("Shapes that follow from {} depend on the inputs' values.", node.label()));
      }
    } catch (const InputError& error) {
      failures.emplace_back(&node, error.what());
    }
    if (!lowered_.contains(node.id)) hold(node.reads());
  }
}

void ShapeWalk::walk_if(const Node& node, Failures& failures) {
  if (node.input(0) != kNoValue && !operand(node.input(0))) {
    walk_both_branches(node, failures);
    return;
  }
  const Subgraph* taken = nullptr;
  try {
    taken = &builder_.branch_of(node);
  } catch (const ValueNeeded&) {
    walk_both_branches(node, failures);
    return;
  }
  walk(taken->nodes, failures);
  builder_.join(node, *taken);
  lowered_.insert(node.id);
  const Subgraph& other = node.subgraphs[taken == &node.subgraphs.front() ? 1 : 0];
  for_each_node(other.nodes,
                [&](const Node& inner, const Node* /*parent*/) { untaken_.insert(inner.id); });
}

void ShapeWalk::walk_both_branches(const Node& node, Failures& failures) {
  hold(node.reads());
  std::vector<const Subgraph*> sound;
  Failures inner;
  for (const Subgraph& branch : node.subgraphs) {
    const size_t failed_before = inner.size();
    walk(branch.nodes, inner);
    hold(branch.outputs);
    if (inner.size() == failed_before) sound.push_back(&branch);
  }
  if (sound.empty()) {
    failures.insert(failures.end(), inner.begin(), inner.end());
    return;
  }
  if (!inner.empty()) {
    notes_.push_back(
        fmt::format("With these shapes, only the {} of {} can run. In the other, {}: {}.",
                    sound[0]->attribute, node.label(), inner[0].first->label(), inner[0].second));
  }
  lowered_.insert(node.id);
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    if (node.outputs[index] == kNoValue) continue;
    const std::optional<Operand>& one = operand(sound.front()->outputs[index]);
    const std::optional<Operand>& other = operand(sound.back()->outputs[index]);
    if (one && other && one->shape() == other->shape() && one->dtype() == other->dtype()) {
      builder_.add_input(node.outputs[index], Layout(one->dtype(), one->shape()));
    }
  }
}

}  // namespace assay
