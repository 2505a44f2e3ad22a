#include "assay/skeleton/skeleton_slot.h"

#include <algorithm>
#include <unordered_map>

#include "assay/skeleton/expression.h"
#include "engine/core/transformed.h"
#include "engine/ops/axes.h"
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
    std::vector<ValueId> outputs = transformed(expression.constants, [&](const auto& constant) {
      return graph_.add_value(fmt::format("value {}", graph_.values.size()), constant);
    });
    first_values_[&expression] = outputs[0];
    if (!expression.node) return;
    Node& node = graph_.nodes.emplace_back(*expression.node);
    node.id = static_cast<NodeId>(graph_.nodes.size() - 1);
    node.fused.clear();
    node.outputs = std::move(outputs);
    node.inputs = transformed(expression.arguments, [&](const auto& one) { return value_of(one); });
  }

  Graph graph_;
  std::unordered_map<const Expression*, ValueId> first_values_;
};

// An input, or else a constant.
Expression::Result leaf_expression(const Layout& layout, std::optional<Tensor> constant = {}) {
  const auto leaf = std::make_shared<Expression>();
  leaf->layouts = {layout};
  leaf->constants = {std::move(constant)};
  return {leaf};
}

SkeletonSlot reduced(const char* op, const SkeletonSlot& slot, const Ints& axes, bool keep_axes) {
  return SkeletonSlot::apply(op, {slot, Tensor::from_values(axes)},
                             {{{"keepdims", int64_t{keep_axes ? 1 : 0}}}});
}

Expression::Result constant_expression(const Tensor& constant) {
  return leaf_expression(constant.layout(), constant);
}

// Applies a node, checking at once that its arguments fit. Throws InputError if they do not.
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

// The graph that computes `outputs` from `inputs`. Throws InputError if an input is not a leaf
// or is listed twice, or if the outputs need one that is not listed.
Graph expression_graph(std::span<const Expression::Result> inputs,
                       std::span<const Expression::Result> outputs) {
  ExpressionWalk walk;
  for (const Expression::Result& input : inputs) walk.add_input(*input.source);
  for (const Expression::Result& output : outputs) walk.add_output(output);
  return std::move(walk).finish();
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

SkeletonSlot::SkeletonSlot(const Layout& layout) : result_(leaf_expression(layout)) {}

SkeletonSlot::SkeletonSlot(const Tensor& constant) : result_(constant_expression(constant)) {}

SkeletonSlot::SkeletonSlot(double scalar)
    : result_(constant_expression(Tensor::from_scalar(scalar))), untyped_(true) {}

Expression::Result SkeletonSlot::as_type(DType dtype) const {
  if (!untyped_) return result_;
  const Tensor& scalar = *result_.source->constants[0];
  const Tensor converted = scalar.cast(dtype);
  if (!is_floating(dtype) && converted.to_vector<double>() != scalar.to_vector<double>()) {
    refuse("{} is not a value of {}", *scalar.data<double>(), kDTypeNames.name(dtype));
  }
  return constant_expression(converted);
}

SkeletonSlot SkeletonSlot::apply(const std::string& op, const std::vector<SkeletonSlot>& inputs,
                                 Attributes attributes) {
  Node node{0, op, op, std::vector<ValueId>(inputs.size()), {0}, std::move(attributes)};
  Graph lifted;
  lift_node(node, lifted, kNewestOpset);
  if (!node.problem.empty()) refuse("{}: {}", op, node.problem);
  if (!lifted.values.empty()) refuse("{}: an attribute of an older opset is now an input", op);

  const auto typed = std::ranges::find(inputs, false, &SkeletonSlot::untyped_);
  const DType dtype = typed == inputs.end() ? DType::Float32 : typed->dtype();
  auto arguments = transformed(inputs, [&](const SkeletonSlot& one) { return one.as_type(dtype); });
  return SkeletonSlot(Expression::Result{node_expression(std::move(node), std::move(arguments))});
}

SkeletonSlot operator+(const SkeletonSlot& a, const SkeletonSlot& b) {
  return SkeletonSlot::apply("Add", {a, b});
}
SkeletonSlot operator-(const SkeletonSlot& a, const SkeletonSlot& b) {
  return SkeletonSlot::apply("Sub", {a, b});
}
SkeletonSlot operator*(const SkeletonSlot& a, const SkeletonSlot& b) {
  return SkeletonSlot::apply("Mul", {a, b});
}
SkeletonSlot operator/(const SkeletonSlot& a, const SkeletonSlot& b) {
  return SkeletonSlot::apply("Div", {a, b});
}

SkeletonSlot SkeletonSlot::softmax(int64_t axis) const {
  return apply("Softmax", {*this}, {{{"axis", axis}}});
}

SkeletonSlot SkeletonSlot::convolve(const Tensor& weights, const SlidingOptions& options) const {
  return apply("Conv", {*this, weights},
               {{{"strides", options.strides},
                 {"pads", options.pads},
                 {"dilations", options.dilations},
                 {"group", options.groups}}});
}

SkeletonSlot SkeletonSlot::sum(const Ints& axes, bool keep_axes) const {
  return reduced("ReduceSum", *this, axes, keep_axes);
}
SkeletonSlot SkeletonSlot::mean(const Ints& axes, bool keep_axes) const {
  return reduced("ReduceMean", *this, axes, keep_axes);
}
SkeletonSlot SkeletonSlot::max(const Ints& axes, bool keep_axes) const {
  return reduced("ReduceMax", *this, axes, keep_axes);
}
SkeletonSlot SkeletonSlot::min(const Ints& axes, bool keep_axes) const {
  return reduced("ReduceMin", *this, axes, keep_axes);
}

SkeletonSlot SkeletonSlot::reshape(const Shape& shape) const {
  return apply("Reshape", {*this, Tensor::from_values(shape)}, {{{"allowzero", int64_t{1}}}});
}

SkeletonSlot SkeletonSlot::transpose(const Ints& permutation) const {
  return apply("Transpose", {*this}, {{{"perm", permutation}}});
}

SkeletonSlot SkeletonSlot::broadcast_to(const Shape& shape) const {
  std::ignore = layout().broadcast_to(shape);  // Expand would also broadcast the other way.
  return apply("Expand", {*this, Tensor::from_values(shape)});
}

SkeletonSlot SkeletonSlot::slice(int axis, int64_t start, int64_t count, int64_t step) const {
  axis = resolve_axis(axis, layout().rank());
  std::ignore = layout().sliced(axis, start, count, step);  // Slice would clamp instead.
  const int64_t end = start + count * step;
  const auto one = [](int64_t value) { return Tensor::from_scalar(value, {1}); };
  // A negative end would count from the far side.
  return apply("Slice", {*this, one(start), one(end < 0 ? INT64_MIN : end), one(axis), one(step)});
}

Skeleton SkeletonSlot::into_skeleton(const std::vector<SkeletonSlot>& inputs,
                                     const CompileOptions& options) const {
  return assay::into_skeleton({*this}, inputs, options);
}

Skeleton into_skeleton(const std::vector<SkeletonSlot>& outputs,
                       const std::vector<SkeletonSlot>& inputs, const CompileOptions& options) {
  const auto result_of = [](const SkeletonSlot& output) { return output.as_type(DType::Float32); };
  return {expression_graph(transformed(inputs, &SkeletonSlot::result_),
                           transformed(outputs, result_of)),
          transformed(inputs, &SkeletonSlot::layout), options};
}

std::vector<SkeletonSlot> compose(const Skeleton& skeleton,
                                  const std::vector<SkeletonSlot>& inputs) {
  const std::vector<Layout>& layouts = skeleton.input_layouts();
  if (inputs.size() != layouts.size()) {
    refuse("the skeleton has {} inputs, and was given {}", layouts.size(), inputs.size());
  }
  const Graph graph = skeleton.graph();
  std::vector<Expression::Result> results(graph.values.size());
  for (size_t value = 0; value < results.size(); ++value) {
    if (const auto& constant = graph.values[value].constant) {
      results[value] = constant_expression(*constant);
    }
  }
  for (size_t index = 0; index < inputs.size(); ++index) {
    const SkeletonSlot input(inputs[index].as_type(layouts[index].dtype()));
    if (input.dtype() != layouts[index].dtype() || input.shape() != layouts[index].shape()) {
      refuse("input {} is {}, but the skeleton was compiled for {}", index,
             format_layout(input.layout()), format_layout(layouts[index]));
    }
    results[graph.inputs[index].value] = input.result_;
  }
  for (const Node& node : graph.nodes) {
    auto arguments = transformed(node.inputs, [&](ValueId value) {
      return value == kNoValue ? Expression::Result{} : results[value];
    });
    const auto expression = node_expression(node, std::move(arguments));
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      if (node.outputs[index] != kNoValue) results[node.outputs[index]] = {expression, index};
    }
  }
  return transformed(graph.outputs, [&](ValueId value) { return SkeletonSlot(results[value]); });
}

}  // namespace assay
