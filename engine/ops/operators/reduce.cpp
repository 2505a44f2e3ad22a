#include <algorithm>

#include "assay/ops/axes.h"
#include "assay/ops/operator.h"
#include "assay/ops/scalar_arithmetic.h"

namespace assay {
namespace {

struct Reduction {
  std::optional<ReductionKind> vector_kernel;
  PointwiseOp scalar_op;
};

template <class T>
void reduce_scalars(const Reduction& how, const AxisSplit& split, const T* input, T* output) {
  for (int64_t index = 0; index < split.outer * split.inner; ++index) {
    const T* first = input + index / split.inner * split.length * split.inner + index % split.inner;
    T total = *first;
    for (int64_t i = 1; i < split.length; ++i) {
      total = apply_scalar(how.scalar_op, total, first[i * split.inner]);
    }
    const bool mean = how.vector_kernel == ReductionKind::Mean;
    output[index] = mean ? total / static_cast<T>(split.length) : total;
  }
}

// Reduces the middle axis of a contiguous operand of three.
Operand reduce_middle(Lowering& lowering, const Reduction& how, const Operand& data) {
  const AxisSplit split{data.extent(0), data.extent(1), data.extent(2)};
  const Shape shape{split.outer, split.inner};
  if (data.dtype() == DType::Float32 && how.vector_kernel) {
    Operand result = lowering.allocate(Layout(DType::Float32, shape));
    lowering.emit({data}, result, [split, kind = *how.vector_kernel](const Target& target) {
      return Kernel{[=](const KernelArguments& at) {
        reduce_axis(kind, split, at.input(), at.output(), target);
      }};
    });
    return result;
  }
  return visit_widened(data.dtype(), [&]<class T>(T /*zero*/) {
    const Operand wide = lowering.allocate(Layout(dtype_of<T>(), shape));
    lowering.emit({lowering.contiguous(data, dtype_of<T>())}, wide, [=](const Target& /*target*/) {
      return Kernel{[=](const KernelArguments& at) {
        reduce_scalars(how, split, at.input<T>(), at.output<T>());
      }};
    });
    return lowering.contiguous(wide, data.dtype());
  });
}

// The result keeps the reduced axes, with one element each.
Operand reduce_axes(Lowering& lowering, const Reduction& how, const Operand& data,
                    const std::vector<int>& axes) {
  // Keep the memory order, but bring the reduced axes together where the innermost of them is.
  std::vector<int> order = data.layout.axis_order();
  const auto is_kept = [&](int axis) { return std::ranges::count(axes, axis) == 0; };
  const auto inner = std::find_if_not(order.rbegin(), order.rend(), is_kept).base();
  std::stable_partition(order.begin(), inner, is_kept);

  Shape split{1, 1, 1};
  Shape shape = data.shape();
  for (auto axis = order.begin(); axis != order.end(); ++axis) {
    split[axis >= inner ? 2 : (is_kept(*axis) ? 0 : 1)] *= data.extent(*axis);
    if (!is_kept(*axis)) shape[*axis] = 1;
  }
  if (split[1] == 0) refuse("reducing an empty axis is not supported");
  const Operand ordered =
      lowering.arranged(data, Layout::in_order(data.dtype(), data.shape(), order));
  return reduce_middle(lowering, how, ordered.viewed(Layout(data.dtype(), split)))
      .viewed(Layout::in_order(data.dtype(), shape, order));
}

Operands lower_reduce(Lowering& lowering, const Reduction& how) {
  const Operand& data = lowering.input(0);
  std::vector<int> axes = resolve_axes(lowering.ints_input(1), data.rank());
  if (axes.empty() && lowering.attributes().flag("noop_with_empty_axes")) return {data};
  if (axes.empty()) axes = all_axes(data.rank());
  Operand result = reduce_axes(lowering, how, data, axes);
  if (!lowering.attributes().flag("keepdims", true)) {
    std::ranges::sort(axes, std::greater<>());
    for (const int axis : axes) result = result.viewed(result.layout.without_axis(axis));
  }
  return {result};
}

Operator reducer(std::string_view name, Reduction how) {
  return {name,
          2,
          {"keepdims", "noop_with_empty_axes"},
          [how](Lowering& lowering) { return lower_reduce(lowering, how); },
          lift_attribute("axes", 1)};
}

Operator global_pool(std::string_view name, Reduction how) {
  return {name, 1, {}, [how](Lowering& lowering) {
            const Operand& image = lowering.float_input(0);
            std::vector<int> axes = all_axes(image.rank());
            std::erase_if(axes, [](int axis) { return axis < 2; });
            return Operands{reduce_axes(lowering, how, image, axes)};
          }};
}

}  // namespace

std::vector<Operator> reduce_operators() {
  const Reduction mean{ReductionKind::Mean, PointwiseOp::Add};
  const Reduction max{ReductionKind::Max, PointwiseOp::Max};
  return {reducer("ReduceSum", {ReductionKind::Sum, PointwiseOp::Add}),
          reducer("ReduceMean", mean),
          reducer("ReduceMax", max),
          reducer("ReduceMin", {ReductionKind::Min, PointwiseOp::Min}),
          reducer("ReduceProd", {std::nullopt, PointwiseOp::Mul}),
          global_pool("GlobalAveragePool", mean),
          global_pool("GlobalMaxPool", max)};
}

}  // namespace assay
