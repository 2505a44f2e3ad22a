#include "engine/ops/term.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

#include "engine/ops/axes.h"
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

struct ReducerForms {
  std::optional<ReductionKind> vector_kernel;
  PointwiseOp scalar_op;
  double neutral;
};

ReducerForms forms_of(Reducer reducer) {
  using Limits = std::numeric_limits<double>;
  switch (reducer) {
    case Reducer::Sum:
      return {ReductionKind::Sum, PointwiseOp::Add, 0};
    case Reducer::Mean:
      return {ReductionKind::Mean, PointwiseOp::Add, Limits::quiet_NaN()};
    case Reducer::Max:
      return {ReductionKind::Max, PointwiseOp::Max, -Limits::infinity()};
    case Reducer::Min:
      return {ReductionKind::Min, PointwiseOp::Min, Limits::infinity()};
    case Reducer::Product:
      break;
  }
  return {std::nullopt, PointwiseOp::Mul, 1};
}

template <class T>
void reduce_scalars(const ReducerForms& how, const AxisSplit& split, const T* input, T* output) {
  for (int64_t line = 0; line < split.outer * split.inner; ++line) {
    const T* first = input + line_start(split, line);
    T total = *first;
    for (int64_t i = 1; i < split.length; ++i) {
      total = apply_scalar(how.scalar_op, total, first[i * split.inner]);
    }
    const bool mean = how.vector_kernel == ReductionKind::Mean;
    output[line] = mean ? total / static_cast<T>(split.length) : total;
  }
}

// The reduced axes that are outermost and next to each other in memory.
std::vector<int> outermost_run(const Layout& layout, const std::vector<int>& axes) {
  std::vector<int> run;
  for (const int axis : layout.axis_order()) {
    if (layout.extent(axis) == 1) continue;
    if (std::ranges::count(axes, axis) > 0) {
      run.push_back(axis);
    } else if (!run.empty()) {
      break;
    }
  }
  return run;
}

Operand reduce_run(Lowering& lowering, const ReducerForms& how, const Operand& data,
                   const std::vector<int>& run) {
  AxisSplit split = split_around(data.layout, run.front());
  Shape shape = data.shape();
  for (const int axis : run) {
    if (axis != run.front()) {
      split.length *= shape[axis];
      split.inner /= shape[axis];
    }
    shape[axis] = 1;
  }
  const DType dtype = data.dtype();
  const auto reduce = [=](const KernelArguments& at, const Target& target) {
    if (dtype == DType::Float32 && how.vector_kernel) {
      return reduce_axis(*how.vector_kernel, split, at.input(), at.output(), target);
    }
    visit_widened(dtype, [&]<class T>(T /*zero*/) {
      reduce_scalars(how, split, at.input<T>(), at.output<T>());
    });
  };
  return lowering.compute({data}, Layout::in_order(dtype, shape, data.layout.axis_order()), reduce);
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

Term Term::reduced(Reducer reducer, const std::vector<int>& axes) const {
  const ReducerForms how = forms_of(reducer);
  Shape reduced_shape = shape();
  for (const int axis : axes) reduced_shape[axis] = 1;
  if (reduced_shape == shape()) return *this;
  if (operand_.size() == 0) {
    const double neutral = dtype() == DType::Bool ? std::max(how.neutral, 0.0) : how.neutral;
    return {*lowering_, literal(neutral).operand().broadcast_to(reduced_shape)};
  }
  Operand result = lowering_->packed(operand_, widened(dtype()));
  if (reducer == Reducer::Mean && !is_floating(dtype())) {
    // A mean of means would be truncated twice.
    const Term sum = Term(*lowering_, result).reduced(Reducer::Sum, axes);
    const int64_t count = operand_.size() / sum.operand().size();
    return (sum / sum.literal(static_cast<double>(count))).cast(dtype());
  }
  while (result.shape() != reduced_shape) {
    result = reduce_run(*lowering_, how, result, outermost_run(result.layout, axes));
  }
  return Term(*lowering_, result).cast(dtype());
}

}  // namespace assay
