#include <algorithm>
#include <cmath>

#include "engine/ops/axes.h"
#include "engine/ops/composition.h"
#include "engine/ops/element_code.h"
#include "engine/ops/operator.h"
#include "engine/ops/term.h"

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

int64_t range_length(const Lowering& lowering) {
  const auto step = scalar_input<double>(lowering, 2);
  if (step == 0) refuse("its step is 0");
  double length =
      std::ceil((scalar_input<double>(lowering, 1) - scalar_input<double>(lowering, 0)) / step);
  if (!is_floating(lowering.input(0).dtype())) {
    // Bounds past 2^53 differ by more than a double can tell.
    const auto start = scalar_input<int64_t>(lowering, 0);
    const auto limit = scalar_input<int64_t>(lowering, 1);
    const uint64_t distance = static_cast<uint64_t>(std::max(start, limit)) -
                              static_cast<uint64_t>(std::min(start, limit));
    length = std::ceil(static_cast<double>(distance) / (limit < start ? -step : step));
  }
  if (std::isnan(length) || length > static_cast<double>(kMaxTensorBytes)) {
    refuse("a range of {} numbers is past the limit", length);
  }
  return static_cast<int64_t>(std::max(length, 0.0));
}

Operands lower_range(Lowering& lowering) {
  const DType dtype = lowering.input(0).dtype();
  const DType wide = is_floating(dtype) ? DType::Float64 : DType::Int64;
  const auto scalar = [&](size_t i) { return Term::input(lowering, i).reshaped({}).cast(wide); };
  const Term steps = Term::counting(lowering, range_length(lowering)).cast(wide);
  return {(scalar(0) + steps * scalar(2)).cast(dtype)};
}

Operands lower_one_hot(Lowering& lowering) {
  Shape shape = lowering.input(0).shape();
  const int rank = lowering.input(0).rank() + 1;
  const int axis = resolve_axis(lowering.attributes().integer("axis", -1), rank);
  const int64_t depth = checked_size(scalar_input<int64_t>(lowering, 1), 1, "its depth");
  if (lowering.input(2).size() != 2) refuse("it needs two values, for off and on");
  shape.insert(shape.begin() + axis, 1);
  const Term given = Term::input(lowering, 0).cast(DType::Int64).reshaped(shape);
  const Term indices =
      where(less(given, given.literal(0)), given + static_cast<double>(depth), given);
  const Term values = Term::input(lowering, 2).reshaped({2});
  return {where(equal(indices, Term::counting(lowering, depth).along(axis, rank)),
                values.sliced(0, 1, 1), values.sliced(0, 0, 1))};
}

// For the last two axes of input 0, each element's column less its row.
Term diagonal_numbers(Lowering& lowering) {
  const Shape& shape = lowering.input(0).shape();
  if (shape.size() < 2) refuse("its input is {}, not matrices", format_shape(shape));
  return Term::counting(lowering, shape.back()) -
         Term::counting(lowering, shape[shape.size() - 2]).along(0, 2);
}

Operands lower_trilu(Lowering& lowering) {
  const Term x = Term::input(lowering, 0);
  const Term diagonals = diagonal_numbers(lowering);
  const Term edge =
      lowering.has_input(1) ? Term::input(lowering, 1).reshaped({}) : diagonals.literal(0);
  const bool upper = lowering.attributes().flag("upper", true);
  return {where(upper ? less_or_equal(edge, diagonals) : less_or_equal(diagonals, edge), x,
                x.literal(0))};
}

Operands lower_eye_like(Lowering& lowering) {
  const Operand& model = lowering.input(0);
  if (model.rank() != 2) refuse("its input is {}, not a matrix", format_shape(model.shape()));
  const auto code = lowering.attributes().find<int64_t>("dtype");
  const Term diagonals = diagonal_numbers(lowering);
  const auto chosen = static_cast<double>(lowering.attributes().integer("k", 0));
  return {equal(diagonals, diagonals.literal(chosen))
              .cast(code ? dtype_from_onnx(*code) : model.dtype())};
}

}  // namespace

std::vector<Operator> constant_operators() {
  return {{"Constant",
           0,
           {"value", "value_float", "value_floats", "value_int", "value_ints"},
           lower_constant},
          {"ConstantOfShape", 1, {"value"}, lower_constant_of_shape},
          {"Shape", 1, {"start", "end"}, lower_shape},
          {"Size", 1, {}, lower_size},
          {"Range", 3, {"stash_type"}, lower_range},
          {"OneHot", 3, {"axis"}, lower_one_hot},
          {"Trilu", 2, {"upper"}, lower_trilu},
          {"EyeLike", 1, {"dtype", "k"}, lower_eye_like}};
}

}  // namespace assay
