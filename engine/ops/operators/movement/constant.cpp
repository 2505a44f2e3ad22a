#include <algorithm>

#include "engine/ops/operator.h"

namespace assay {
namespace {

Operands lower_constant(Lowering& lowering) {
  const auto& entries = lowering.attributes().entries;
  if (entries.size() != 1) refuse("it must have exactly one value");
  return {Operand::of(attribute_as_tensor(entries.begin()->second))};
}

Operands lower_constant_of_shape(Lowering& lowering) {
  const Tensor value =
      lowering.attributes().find<Tensor>("value").value_or(Tensor::from_scalar(0.0F));
  return {Operand::of(value.reshape({})).broadcast_to(lowering.ints_input(0))};
}

Operands lower_shape(Lowering& lowering) {
  const Shape& shape = lowering.input(0).shape();
  const int64_t rank = std::ssize(shape);
  const auto bound = [&](const char* name, int64_t fallback) {
    const int64_t axis = lowering.attributes().integer(name, fallback);
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = bound("start", 0);
  const int64_t end = std::max(start, bound("end", rank));
  return {Operand::of(Tensor::from_values(Ints(shape.begin() + start, shape.begin() + end)))};
}

Operands lower_size(Lowering& lowering) {
  return {Operand::of(Tensor::from_scalar(lowering.input(0).size()))};
}

}  // namespace

std::vector<Operator> constant_operators() {
  return {{"Constant",
           0,
           {"value", "value_float", "value_floats", "value_int", "value_ints"},
           lower_constant},
          {"ConstantOfShape", 1, {"value"}, lower_constant_of_shape},
          {"Shape", 1, {"start", "end"}, lower_shape},
          {"Size", 1, {}, lower_size}};
}

}  // namespace assay
