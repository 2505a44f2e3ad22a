#include "assay/skeleton/expression.h"

#include <unordered_map>

#include "engine/ops/registry.h"

namespace assay {
namespace {

// Adds expressions to a graph, each after its arguments.
class ExpressionWalk {
 public:
  void add_input(const Expression& input) {
    if (input.node || input.constants[0]) refuse("an input must be a slot made from a Layout");
    const ValueId value = graph_.add_value(fmt::format("input {}", graph_.inputs.size()));
    if (!first_values_.emplace(&input, value).second) refuse("a slot is listed twice as an input");
    std::vector<Dimension> dimensions;
    for (const int64_t extent : input.layouts[0].shape()) dimensions.push_back({extent});
    graph_.inputs.push_back({value, input.layouts[0].dtype(), std::move(dimensions)});
  }

  // With a stack of its own, as a chain may be longer than the call stack is deep.
  void add_output(const Expression::Result& output) {
    std::vector<const Expression*> pending{output.source.get()};
    while (!pending.empty()) {
      const Expression& expression = *pending.back();
      const size_t waiting = pending.size();
      for (const Expression::Result& argument : expression.arguments) {
        const Expression* source = argument.source.get();
        if (source != nullptr && !first_values_.contains(source)) pending.push_back(source);
      }
      if (pending.size() > waiting) continue;
      if (!first_values_.contains(&expression)) add(expression);
      pending.pop_back();
    }
    graph_.outputs.push_back(value_of(output));
  }

  Graph finish() && { return std::move(graph_); }

 private:
  ValueId value_of(const Expression::Result& result) const {
    if (!result.source) return kNoValue;
    return first_values_.at(result.source.get()) + static_cast<ValueId>(result.index);
  }

  void add(const Expression& expression) {
    if (!expression.node && !expression.constants[0]) {
      refuse("the expression uses a slot of {} that is not among the skeleton's inputs",
             format_layout(expression.layouts[0]));
    }
    std::vector<ValueId> outputs;
    outputs.reserve(expression.constants.size());
    for (const std::optional<Tensor>& constant : expression.constants) {
      outputs.push_back(graph_.add_value(fmt::format("value {}", graph_.values.size()), constant));
    }
    first_values_[&expression] = outputs[0];
    if (!expression.node) return;
    Node& node = graph_.nodes.emplace_back(*expression.node);
    node.id = static_cast<NodeId>(graph_.nodes.size() - 1);
    node.fused.clear();
    node.outputs = std::move(outputs);
    node.inputs.clear();
    for (const auto& argument : expression.arguments) node.inputs.push_back(value_of(argument));
  }

  Graph graph_;
  std::unordered_map<const Expression*, ValueId> first_values_;
};

Expression::Result leaf_expression(const Layout& layout, std::optional<Tensor> constant) {
  const auto leaf = std::make_shared<Expression>();
  leaf->layouts = {layout};
  leaf->constants = {std::move(constant)};
  return {leaf};
}

}  // namespace

Expression::~Expression() {
  // Left to themselves, the destructors of a long chain would nest as deep as it is long.
  std::vector<Result> orphans = std::move(arguments);
  while (!orphans.empty()) {
    const std::shared_ptr<const Expression> last = std::move(orphans.back().source);
    orphans.pop_back();
    if (last.use_count() != 1) continue;
    for (Result& argument : last->arguments) orphans.push_back(std::move(argument));
  }
}

Expression::Result input_expression(const Layout& layout) {
  return leaf_expression(layout, std::nullopt);
}

Expression::Result constant_expression(const Tensor& constant) {
  return leaf_expression(constant.layout(), constant);
}

std::shared_ptr<const Expression> node_expression(Node node,
                                                  std::vector<Expression::Result> arguments) {
  // Lowering into a program that is then dropped gives the shapes, by the operator's own rule.
  Program trial;
  std::vector<std::optional<Operand>> operands;
  for (const auto& [source, index] : arguments) {
    if (!source) {
      operands.emplace_back();
    } else if (const auto& constant = source->constants[index]) {
      operands.emplace_back(Operand::of(*constant));
    } else {
      operands.emplace_back(trial.add_buffer(source->layouts[index]));
    }
  }
  Lowering lowering(node, std::move(operands), trial, std::make_shared<WeightStore>());
  const Operands outputs =
      located_at(node.op, [&] { return operators().at(node.op).lower(lowering); });

  const auto expression = std::make_shared<Expression>();
  for (const Operand& output : outputs) {
    expression->layouts.push_back(output.layout);
    expression->constants.push_back(output.is_constant() ? std::optional(output.constant())
                                                         : std::nullopt);
  }
  if (!std::ranges::all_of(outputs, &Operand::is_constant)) {
    expression->node = std::move(node);
    expression->arguments = std::move(arguments);
  }
  return expression;
}

Graph expression_graph(std::span<const Expression::Result> inputs,
                       std::span<const Expression::Result> outputs) {
  ExpressionWalk walk;
  for (const Expression::Result& input : inputs) walk.add_input(*input.source);
  for (const Expression::Result& output : outputs) walk.add_output(output);
  return std::move(walk).finish();
}

}  // namespace assay
