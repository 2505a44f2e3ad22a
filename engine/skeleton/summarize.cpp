#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "assay/rewrites/rewrites.h"
#include "engine/ops/linear_layer.h"
#include "engine/ops/loops.h"
#include "engine/ops/program_builder.h"
#include "engine/ops/registry.h"
#include "engine/rewrites/program_rewrites.h"
#include "engine/skeleton/input_layouts.h"
#include "engine/skeleton/quantized_summary.h"

namespace assay {
namespace {

/// Lowers every node that can be without a run, to learn shapes and costs. Where an If's condition
/// is not known it goes through both branches. The graph must outlive it.
class ShapeWalk {
 public:
  ShapeWalk(const Graph& graph, const AssumedLayouts& inputs) : builder_(graph) {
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

  /// Empty where the shape is not known.
  const std::optional<Operand>& operand(ValueId value) const { return builder_.operand(value); }
  const std::unordered_set<NodeId>& lowered() const { return lowered_; }
  /// The nodes of branches that these shapes rule out.
  const std::unordered_set<NodeId>& untaken() const { return untaken_; }
  /// Why each node that was tried failed. A branch that fails beside one that does not is a note.
  const std::map<NodeId, std::string>& problems() const { return problems_; }
  const std::vector<std::string>& notes() const { return notes_; }

  /// Not fit to run. Its outputs are all that something beyond its steps would read.
  Program finish() && { return std::move(builder_).finish(std::move(held_)); }

 private:
  using Failures = std::vector<std::pair<const Node*, std::string>>;

  void hold(const std::vector<ValueId>& values) {
    for (const ValueId value : values) {
      if (value == kNoValue) continue;
      const std::optional<Operand>& known = operand(value);
      if (known && known->items)
        held_.insert(held_.end(), known->items->begin(), known->items->end());
      if (known && !known->items) held_.push_back(*known);
    }
  }

  void walk(const std::vector<Node>& nodes, Failures& failures) {
    for (const Node& node : nodes) {
      lowered_.erase(node.id);  // By an earlier pass of a loop.
      try {
        if (node.problem.empty() && node.is_loop()) {
          walk_loop(node, failures);
        } else if (node.problem.empty() && !node.subgraphs.empty()) {
          walk_if(node, failures);
        } else if (node.problem.empty() && builder_.knows_inputs_of(node)) {
          builder_.lower(node);
          lowered_.insert(node.id);
        }
      } catch (const ValueNeeded& needed) {
        if (!std::exchange(noted_values_, true)) {
          notes_.push_back(fmt::format("Shapes that follow from {} depend on {}.", node.label(),
                                       needed.operand->is_unread()
                                           ? "weights that were left in their file"
                                           : "the inputs' values"));
        }
      } catch (const InputError& error) {
        failures.emplace_back(&node, error.what());
      }
      if (!lowered_.contains(node.id)) hold(node.reads());
    }
  }

  void walk_loop(const Node& node, Failures& failures) {
    if (!builder_.knows_inputs_of(node)) return;
    const Subgraph& body = node.subgraphs.front();
    enter_loop(node, builder_);
    while (begin_pass(node, builder_)) {
      walk(body.nodes, failures);
      const auto is_lowered = [&](const Node& inner) { return lowered_.contains(inner.id); };
      const auto is_known = [&](ValueId value) { return operand(value).has_value(); };
      if (!std::ranges::all_of(body.nodes, is_lowered) ||
          !std::ranges::all_of(body.outputs, is_known))
        return;
      end_pass(node, builder_);
    }
    lowered_.insert(node.id);
  }

  void walk_if(const Node& node, Failures& failures) {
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
    for_each_node(other.nodes, [&](const Node& inner) { untaken_.insert(inner.id); });
  }

  void walk_both_branches(const Node& node, Failures& failures) {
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
      if (one && other && !one->items && one->shape() == other->shape() &&
          one->dtype() == other->dtype()) {
        builder_.add_input(node.outputs[index], Layout(one->dtype(), one->shape()));
      }
    }
  }

  ProgramBuilder builder_;
  std::unordered_set<NodeId> lowered_;
  std::unordered_set<NodeId> untaken_;
  std::map<NodeId, std::string> problems_;
  std::vector<std::string> notes_;
  Operands held_;
  bool noted_values_ = false;
};

// The nodes that make and that read each value, in subgraphs too.
struct Wiring {
  std::vector<std::optional<NodeId>> makers;
  std::vector<std::vector<NodeId>> readers;

  explicit Wiring(const Graph& graph) : makers(graph.values.size()), readers(graph.values.size()) {
    for_each_node(graph.nodes, [&](const Node& node) {
      for (const ValueId value : node.outputs) {
        if (value != kNoValue) makers[value] = node.id;
      }
      for (const ValueId value : node.reads()) {
        auto& ids = readers[value];
        if (ids.empty() || ids.back() != node.id) ids.push_back(node.id);
      }
    });
  }
};

std::vector<NodeSummary> list_nodes(const Graph& graph, const Wiring& wiring) {
  std::vector<NodeSummary> nodes;
  for_each_node(graph.nodes, [&](const Node& node, const Node* parent) {
    nodes.resize(std::max<size_t>(nodes.size(), node.id + 1));
    NodeSummary& summary = nodes[node.id];
    summary.id = node.id;
    summary.name = node.name;
    summary.op = node.op;
    if (!node.foreign) summary.problem = node.problem;
    summary.attributes = node.attribute_texts;
    summary.output_shapes.resize(node.outputs.size());
    // A first answer, for nodes that are never lowered. Makers come earlier in the walk.
    summary.folded = node.problem.empty() && std::ranges::all_of(node.reads(), [&](ValueId value) {
                       const auto maker = wiring.makers[value];
                       return maker ? *maker < std::ssize(nodes) && nodes[*maker].folded
                                    : graph.constant(value) != nullptr;
                     });
    if (parent != nullptr) summary.parent = parent->id;
    std::vector<ValueId> sources = node.reads();
    for (const Subgraph& subgraph : node.subgraphs) {
      sources.insert(sources.end(), subgraph.outputs.begin(), subgraph.outputs.end());
    }
    std::set<NodeId> seen;
    for (const ValueId value : sources) {
      const auto maker = wiring.makers[value];
      if (maker && seen.insert(*maker).second) summary.predecessors.push_back(*maker);
    }
  });
  return nodes;
}

void add_shapes(const Graph& graph, const ShapeWalk& walk, std::vector<NodeSummary>& nodes) {
  for_each_node(graph.nodes, [&](const Node& node) {
    NodeSummary& summary = nodes[node.id];
    summary.untaken = walk.untaken().contains(node.id);
    if (!summary.untaken && !walk.lowered().contains(node.id)) return;
    summary.macs = 0;
    if (summary.untaken) return;
    summary.folded = true;
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      if (node.outputs[index] == kNoValue) continue;
      const std::optional<Operand>& output = walk.operand(node.outputs[index]);
      if (output && !output->items) summary.output_shapes[index] = output->shape();
      summary.folded = summary.folded && output && output->is_constant();
    }
  });
}

// Such as "depthwise 3x3".
std::string kind_of(const Node& conv, const Shape& weights) {
  std::vector<int64_t> kernel(weights.begin() + 2, weights.end());
  const bool is_point = std::ranges::count(kernel, 1) == std::ssize(kernel);
  const int64_t groups = conv.attributes.integer("group", 1);
  if (groups == 1 && is_point) return "pointwise";
  const int64_t group_inputs =
      conv.op == "ConvTranspose" ? weights[0] / std::max<int64_t>(groups, 1) : weights[1];
  return fmt::format("{}{}",
                     groups == 1         ? ""
                     : group_inputs == 1 ? "depthwise "
                                         : "grouped ",
                     fmt::join(kernel, "x"));
}

void add_weights(const Graph& graph, const ShapeWalk& walk, const Wiring& wiring,
                 std::vector<NodeSummary>& nodes) {
  const std::map<NodeId, const Node*> by_id = graph.nodes_by_id();
  for (const auto& [id, node] : by_id) {
    if (const Tensor* table = table_of(graph, *node)) {
      nodes[id].weights_name = graph.values[node->input(0)].name;
      nodes[id].weights_shape = table->shape();
    }
    if (!is_layer_op(node->op) || !node->problem.empty() || node->input(1) == kNoValue) continue;
    // Exporters often put a Transpose or an Identity between the stored weights and their layer.
    ValueId stored = node->input(1);
    while (wiring.makers[stored]) {
      const Node& maker = *by_id.at(*wiring.makers[stored]);
      if (!(only_restates_weights(maker.op) || maker.dequantizes()) || maker.input(0) == kNoValue)
        break;
      stored = maker.input(0);
    }
    const Tensor* weights = graph.constant(stored);
    if (weights == nullptr) continue;
    nodes[id].weights_name = graph.values[stored].name;
    nodes[id].weights_shape = weights->shape();
    const std::optional<Operand>& read = walk.operand(node->input(1));
    if (!read && stored != node->input(1)) continue;
    const Shape& shape = read ? read->shape() : weights->shape();
    if (node->op.starts_with("Conv") && shape.size() > 2) nodes[id].kind = kind_of(*node, shape);
  }
}

void add_fusions(const Graph& graph, const AssumedLayouts& inputs,
                 std::vector<NodeSummary>& nodes) {
  const Graph rewritten = simplified(graph);
  for_each_node(rewritten.nodes, [&](const Node& host) {
    for (const NodeId id : host.fused) nodes[id].fused_into = host.id;
  });
  ShapeWalk walk(rewritten, inputs);
  for (const auto& [id, problem] : walk.problems()) nodes[id].problem = problem;
  Program program = std::move(walk).finish();
  for (const auto& [id, host] : fuse_pointwise_steps(program)) nodes[id].fused_into = host;
  add_file_quantization(graph, rewritten, nodes);
}

}  // namespace

GraphSummary summarize(const Graph& graph, const AssumedLayouts& inputs) {
  const Wiring wiring(graph);
  GraphSummary summary{
      list_nodes(graph, wiring), {}, {}, unsupported_operators(graph), inputs.notes};
  summary.notes.insert(summary.notes.end(), graph.notes.begin(), graph.notes.end());
  ShapeWalk walk(graph, inputs);
  for (const auto& [id, problem] : walk.problems()) summary.nodes[id].problem = problem;
  summary.notes.insert(summary.notes.end(), walk.notes().begin(), walk.notes().end());
  add_shapes(graph, walk, summary.nodes);
  add_weights(graph, walk, wiring, summary.nodes);

  for (const GraphInput& input : graph.inputs) {
    const Value& value = graph.values[input.value];
    const auto& operand = walk.operand(input.value);
    const std::string_view type = value.problem.empty() ? kDTypeNames.name(input.dtype) : "?";
    summary.inputs.push_back({value.name,
                              operand ? format_layout(operand->layout)
                                      : fmt::format("{} {}", type, input.format_dimensions()),
                              wiring.readers[input.value]});
  }
  for (const ValueId value : graph.outputs) {
    const auto& operand = walk.operand(value);
    summary.outputs.push_back(
        {graph.values[value].name, operand ? format_layout(operand->layout) : "", {}});
    if (wiring.makers[value]) summary.outputs.back().nodes = {*wiring.makers[value]};
  }
  const Program program = std::move(walk).finish();
  for (const auto& [id, work] : program.work) {
    summary.nodes[id].macs = work.macs;
    summary.nodes[id].geometry = work.geometry;
  }
  add_fusions(graph, inputs, summary.nodes);
  return summary;
}

}  // namespace assay
