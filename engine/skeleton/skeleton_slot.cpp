#include "assay/skeleton/skeleton_slot.h"

#include <algorithm>

#include "engine/ops/axes.h"
#include "engine/ops/registry.h"

namespace assay {
namespace {

SkeletonSlot reduced(const char* op, const SkeletonSlot& slot, const Ints& axes, bool keep_axes) {
  return SkeletonSlot::apply(op, {slot, Tensor::from_values(axes)},
                             {{{"keepdims", int64_t{keep_axes ? 1 : 0}}}});
}

}  // namespace

SkeletonSlot::SkeletonSlot(const Layout& layout) : result_(input_expression(layout)) {}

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
  std::vector<Expression::Result> arguments;
  arguments.reserve(inputs.size());
  for (const SkeletonSlot& input : inputs) arguments.push_back(input.as_type(dtype));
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
  std::vector<Expression::Result> sources;
  std::vector<Expression::Result> results;
  std::vector<Layout> layouts;
  for (const SkeletonSlot& input : inputs) {
    sources.push_back(input.result_);
    layouts.push_back(input.layout());
  }
  results.reserve(outputs.size());
  for (const SkeletonSlot& output : outputs) results.push_back(output.as_type(DType::Float32));
  return {expression_graph(sources, results), layouts, options};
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
    std::vector<Expression::Result> arguments;
    arguments.reserve(node.inputs.size());
    for (const ValueId value : node.inputs) {
      arguments.push_back(value == kNoValue ? Expression::Result{} : results[value]);
    }
    const auto expression = node_expression(node, std::move(arguments));
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      if (node.outputs[index] != kNoValue) results[node.outputs[index]] = {expression, index};
    }
  }
  std::vector<SkeletonSlot> outputs;
  outputs.reserve(graph.outputs.size());
  for (const ValueId value : graph.outputs) outputs.push_back(SkeletonSlot(results[value]));
  return outputs;
}

}  // namespace assay
