#include <algorithm>
#include <limits>

#include "engine/ops/axes.h"
#include "engine/ops/scalar_arithmetic.h"
#include "engine/ops/term.h"

namespace assay {
namespace {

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
