#include "engine/ops/term.h"

#include <cstring>
#include <numeric>

#include "engine/ops/element_rows.h"
#include "engine/ops/scalar_arithmetic.h"

namespace assay {
namespace {

template <class T>
void fill_integer_row(PointwiseOp op, const ElementRow& row) {
  fill_row<T>(row, [op](T a, T b) {
    if (op == PointwiseOp::Neg || (op == PointwiseOp::Abs && std::cmp_less(a, 0))) {
      return apply_scalar(PointwiseOp::Sub, T{}, a);
    }
    return op == PointwiseOp::Abs ? a : apply_scalar(op, a, b);
  });
}

// Comparing with one value for each row is the usual case, and is vectorised.
template <class T, class Compare>
void fill_compared_row(const ElementRow& row) {
  bool* __restrict output = reinterpret_cast<bool*>(row.output);
  const T* a = row.input<T>(0);
  const T* b = row.input<T>(1);
  const int64_t count = row.count;
  if (row.strides[0] == 1 && row.strides[1] == 0) {
    for (int64_t i = 0; i < count; ++i) output[i] = Compare{}(a[i], *b);
  } else if (row.strides[0] == 0 && row.strides[1] == 1) {
    for (int64_t i = 0; i < count; ++i) output[i] = Compare{}(*a, b[i]);
  } else {
    fill_row<T>(row, Compare{});
  }
}

template <class Compare>
Term compared(const Term& a, const Term& b) {
  require_same_type(a, b);
  const bool narrow = a.dtype() == DType::Int32 || element_bytes(a.dtype()) < 4;
  const DType dtype = narrow ? DType::Int32 : widened(a.dtype());
  const auto fill =
      narrow ? &fill_compared_row<int32_t, Compare> : visit_widened(dtype, []<class T>(T /*zero*/) {
        return &fill_compared_row<T, Compare>;
      });
  return {a.lowering(), map_rows(a.lowering(), DType::Bool, {a.cast(dtype), b.cast(dtype)}, fill)};
}

template <class T>
void fill_chosen_row(const ElementRow& row) {
  const ElementRow local = row;  // The stores cannot alias a copy.
  for (int64_t i = 0; i < local.count; ++i) {
    const T* a = local.input<T>(1) + i * local.strides[1];
    const T* b = local.input<T>(2) + i * local.strides[2];
    const bool first = local.input<bool>(0)[i * local.strides[0]];
    std::memcpy(local.output + i * sizeof(T), first ? a : b, sizeof(T));
  }
}

}  // namespace

void require_same_type(const Operand& a, const Operand& b) {
  if (a.dtype() == b.dtype()) return;
  refuse("its inputs are {} and {}, and must be of one type", kDTypeNames.name(a.dtype()),
         kDTypeNames.name(b.dtype()));
}

Term Term::real_input(Lowering& lowering, size_t index) {
  if (const DType dtype = lowering.input(index).dtype(); !is_floating(dtype)) {
    refuse("input {} is {}, and only float32 and float64 are supported", index,
           kDTypeNames.name(dtype));
  }
  return input(lowering, index);
}

Term Term::counting(Lowering& lowering, int64_t count) {
  const auto fill = [count](const KernelArguments& at, const Target& /*target*/) {
    std::iota(at.output<int64_t>(), at.output<int64_t>() + count, int64_t{0});
  };
  return {lowering, lowering.compute({}, Layout(DType::Int64, {count}), fill)};
}

Term Term::literal(double value) const {
  return {*lowering_, Operand::of(Tensor::from_scalar(value).cast(dtype()))};
}

Term Term::cast(DType dtype) const {
  if (dtype == operand_.dtype()) return *this;
  return {*lowering_, lowering_->packed(operand_.distinct(), dtype).broadcast_to(shape())};
}

Term Term::reshaped(const Shape& shape) const {
  return {*lowering_, lowering_->reshaped(operand_, shape)};
}

Term Term::along(int axis, int rank) const {
  Shape shape(rank, 1);
  shape[axis] = operand_.size();
  return reshaped(shape);
}

Term Term::sliced(int axis, int64_t start, int64_t count, int64_t step) const {
  return {*lowering_, operand_.sliced(axis, start, count, step)};
}

Term Term::map(ScalarFunction function, const Term& other) const {
  return apply({.op = PointwiseOp::Call, .function = function}, other);
}

Term Term::activated(const Activation& activation) const {
  if (activation.kind == Activation::Kind::Identity) return *this;
  return apply({.op = PointwiseOp::Activate, .activation = activation}, *this);
}

Term Term::apply(PointwiseInstruction instruction, const Term& b) const {
  require_same_type(*this, b);
  const PointwiseOp op = instruction.op;
  if (dtype() == DType::Float32) {
    std::vector<Operand> operands{operand_};
    if (is_binary(op)) operands.push_back(b.operand_);
    instruction.b = is_binary(op) ? 1 : 0;
    return {*lowering_, lowering_->pointwise({instruction}, std::move(operands))};
  }
  const bool exact = op <= PointwiseOp::Abs && op != PointwiseOp::Activate;
  const DType wide = exact ? widened(dtype()) : DType::Float64;
  const auto fill = [instruction, wide](const ElementRow& row) {
    if (wide == DType::Int64) return fill_integer_row<int64_t>(instruction.op, row);
    if (wide == DType::UInt64) return fill_integer_row<uint64_t>(instruction.op, row);
    fill_row<double>(row, [&](double x, double y) { return apply_instruction(instruction, x, y); });
  };
  const Term a = cast(wide);
  const Operand result = map_rows(*lowering_, wide, {a, &b == this ? a : b.cast(wide)}, fill);
  return Term(*lowering_, result).cast(dtype());
}

Term operator+(const Term& a, const Term& b) { return a.apply({PointwiseOp::Add}, b); }
Term operator-(const Term& a, const Term& b) { return a.apply({PointwiseOp::Sub}, b); }
Term operator*(const Term& a, const Term& b) { return a.apply({PointwiseOp::Mul}, b); }
Term operator/(const Term& a, const Term& b) { return a.apply({PointwiseOp::Div}, b); }
Term operator+(const Term& a, double b) { return a + a.literal(b); }
Term operator*(const Term& a, double b) { return b == 1 ? a : a * a.literal(b); }
Term minimum(const Term& a, const Term& b) { return a.apply({PointwiseOp::Min}, b); }
Term maximum(const Term& a, const Term& b) { return a.apply({PointwiseOp::Max}, b); }

Term power(const Term& base, double exponent) {
  if (exponent == 1) return base;
  if (exponent == 2) return base * base;
  if (exponent == 3) return base * base * base;
  if (exponent == 0.5) return base.map(PointwiseOp::Sqrt);
  if (exponent == 0.75) return power(base * power(base, 0.5), 0.5);
  if (exponent == -0.5 || exponent == -1) {
    return power(base, -exponent).map(PointwiseOp::Reciprocal);
  }
  return base.map([](double x, double y) { return std::pow(x, y); }, base.literal(exponent));
}

Term equal(const Term& a, const Term& b) { return compared<std::equal_to<>>(a, b); }
Term less(const Term& a, const Term& b) { return compared<std::less<>>(a, b); }
Term less_or_equal(const Term& a, const Term& b) { return compared<std::less_equal<>>(a, b); }

Term where(const Term& condition, const Term& a, const Term& b) {
  require_same_type(a, b);
  if (condition.dtype() != DType::Bool) {
    refuse("its condition is {}, not bool", kDTypeNames.name(condition.dtype()));
  }
  const auto fill = visit_bits(a.dtype(), []<class T>(T /*zero*/) { return &fill_chosen_row<T>; });
  return {a.lowering(), map_rows(a.lowering(), a.dtype(), {condition, a, b}, fill)};
}

}  // namespace assay
