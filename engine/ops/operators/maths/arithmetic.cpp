#include "engine/ops/operator.h"
#include "engine/ops/scalar_arithmetic.h"
#include "engine/ops/term.h"

namespace assay {
namespace {

Term fold_inputs(Lowering& lowering, PointwiseOp op, size_t count) {
  Term result = Term::input(lowering, 0);
  for (size_t i = 1; i < count; ++i) result = result.apply({op}, Term::input(lowering, i));
  return result;
}

Operator folding(std::string_view name, PointwiseOp op, size_t max_inputs) {
  return {name, max_inputs, {}, [=](Lowering& lowering) {
            const size_t count = max_inputs == kAnyInputs ? lowering.input_count() : max_inputs;
            return Operands{fold_inputs(lowering, op, count)};
          }};
}

Operands lower_mean(Lowering& lowering) {
  const Term sum = fold_inputs(lowering, PointwiseOp::Add, lowering.input_count());
  return {sum / sum.literal(static_cast<double>(lowering.input_count()))};
}

Operands lower_clip(Lowering& lowering) {
  Term result = Term::input(lowering, 0);
  if (lowering.has_input(1)) result = maximum(result, Term::input(lowering, 1));
  if (lowering.has_input(2)) result = minimum(result, Term::input(lowering, 2));
  return {result};
}

void lift_clip(Node& node, Graph& graph, int /*opset*/) {
  attribute_to_input(node, graph, "min", 1);
  attribute_to_input(node, graph, "max", 2);
}

template <class T>
Term combine_integers(const Term& a, const Term& b, T (*function)(T, T)) {
  constexpr DType kWide = dtype_of<T>();
  const Operand result =
      map_rows(a.lowering(), kWide, {a.cast(kWide), b.cast(kWide)},
               [function](const ElementRow& row) { fill_row<T>(row, function); });
  return Term(a.lowering(), result).cast(a.dtype());
}

int64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1)
    return apply_scalar<int64_t>(PointwiseOp::Div, 1, base);
  uint64_t result = 1;
  auto square = static_cast<uint64_t>(base);
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1, square *= square) {
    if ((bits & 1) != 0) result *= square;
  }
  return static_cast<int64_t>(result);
}

Operands lower_pow(Lowering& lowering) {
  const Term base = Term::input(lowering, 0);
  const Term exponent = Term::input(lowering, 1);
  if (!is_floating(base.dtype()) && !is_floating(exponent.dtype())) {
    return {combine_integers(base, exponent, integer_power)};
  }
  if (const Operand one = exponent.operand().distinct();
      is_floating(base.dtype()) && one.is_constant() && one.size() == 1) {
    const Operand result = power(base, one.constant().to_vector<double>()[0]);
    return {result.broadcast_to(broadcast_shapes(base.shape(), exponent.shape()))};
  }
  const DType common = base.dtype() == exponent.dtype() ? base.dtype() : DType::Float64;
  const ScalarFunction raise = [](double x, double y) { return std::pow(x, y); };
  return {base.cast(common).map(raise, exponent.cast(common)).cast(base.dtype())};
}

// With the sign of the dividend.
template <class T>
T truncated_remainder(T a, T b) {
  return apply_scalar(PointwiseOp::Sub, a,
                      apply_scalar(PointwiseOp::Mul, apply_scalar(PointwiseOp::Div, a, b), b));
}

// With the sign of the divisor.
int64_t floored_remainder(int64_t a, int64_t b) {
  const int64_t rest = truncated_remainder(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

double floored_real_remainder(double a, double b) {
  const double rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

Operands lower_mod(Lowering& lowering) {
  const Term a = Term::input(lowering, 0);
  const Term b = Term::input(lowering, 1);
  require_same_type(a, b);
  const bool truncated = lowering.attributes().flag("fmod");
  if (is_floating(a.dtype())) {
    if (!truncated) return {a.map(floored_real_remainder, b)};
    return {a.map([](double x, double y) { return std::fmod(x, y); }, b)};
  }
  if (a.dtype() == DType::UInt64) return {combine_integers(a, b, truncated_remainder<uint64_t>)};
  return {combine_integers(a, b, truncated ? truncated_remainder<int64_t> : floored_remainder)};
}

Term integer_input(Lowering& lowering, size_t index) {
  const DType dtype = lowering.input(index).dtype();
  if (is_floating(dtype)) refuse("input {} is {}, not integers", index, kDTypeNames.name(dtype));
  require_same_type(lowering.input(0), lowering.input(index));
  return Term::input(lowering, index);
}

using BitFunction = uint64_t (*)(uint64_t, uint64_t);

Operands lower_bits(Lowering& lowering, BitFunction function) {
  return {combine_integers(integer_input(lowering, 0), integer_input(lowering, 1), function)};
}

Operator bitwise(std::string_view name, BitFunction function) {
  return {name, 2, {}, [function](Lowering& lowering) { return lower_bits(lowering, function); }};
}

Operands lower_bitwise_not(Lowering& lowering) {
  const Term x = integer_input(lowering, 0);
  return {x.map(PointwiseOp::Neg) - x.literal(1)};
}

Operands lower_bit_shift(Lowering& lowering) {
  const auto direction = lowering.attributes().require<std::string>("direction");
  if (direction == "LEFT") {
    return lower_bits(lowering, [](uint64_t x, uint64_t by) { return by < 64 ? x << by : 0; });
  }
  if (direction != "RIGHT") refuse("the direction \"{}\" is not supported", direction);
  if (lowering.input(0).dtype() == DType::UInt64)
    return lower_bits(lowering, [](uint64_t x, uint64_t by) { return by < 64 ? x >> by : 0; });
  // Narrower types arrive with their signs extended, and the sign fills what is vacated.
  return lower_bits(lowering, [](uint64_t x, uint64_t by) {
    return static_cast<uint64_t>(static_cast<int64_t>(x) >> std::min<uint64_t>(by, 63));
  });
}

}  // namespace

std::vector<Operator> arithmetic_operators() {
  return {folding("Add", PointwiseOp::Add, 2),
          folding("Sub", PointwiseOp::Sub, 2),
          folding("Mul", PointwiseOp::Mul, 2),
          folding("Div", PointwiseOp::Div, 2),
          folding("Sum", PointwiseOp::Add, kAnyInputs),
          folding("Min", PointwiseOp::Min, kAnyInputs),
          folding("Max", PointwiseOp::Max, kAnyInputs),
          {"Mean", kAnyInputs, {}, lower_mean},
          {"Clip", 3, {}, lower_clip, lift_clip},
          {"Pow", 2, {}, lower_pow},
          {"Mod", 2, {"fmod"}, lower_mod},
          bitwise("BitwiseAnd", [](uint64_t a, uint64_t b) { return a & b; }),
          bitwise("BitwiseOr", [](uint64_t a, uint64_t b) { return a | b; }),
          bitwise("BitwiseXor", [](uint64_t a, uint64_t b) { return a ^ b; }),
          {"BitwiseNot", 1, {}, lower_bitwise_not},
          {"BitShift", 2, {"direction"}, lower_bit_shift}};
}

}  // namespace assay
