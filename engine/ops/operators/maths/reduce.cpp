#include <algorithm>
#include <limits>

#include "engine/ops/axes.h"
#include "engine/ops/operator.h"
#include "engine/ops/term.h"

namespace assay {
namespace {

using Axes = std::vector<int>;
using Reduction = Term (*)(const Term&, const Axes&);

template <Reducer Kind>
Term plainly(const Term& x, const Axes& axes) {
  return x.reduced(Kind, axes);
}

Term as_real(const Term& x) { return is_floating(x.dtype()) ? x : x.cast(DType::Float64); }

Term sum_of_sizes(const Term& x, const Axes& axes) {
  return x.map(PointwiseOp::Abs).reduced(Reducer::Sum, axes);
}

Term sum_of_squares(const Term& x, const Axes& axes) { return (x * x).reduced(Reducer::Sum, axes); }

Term euclidean_norm(const Term& x, const Axes& axes) {
  return sum_of_squares(as_real(x), axes).map(PointwiseOp::Sqrt);
}

Term log_of_sum(const Term& x, const Axes& axes) {
  return as_real(x).reduced(Reducer::Sum, axes).map(PointwiseOp::Log);
}

Term log_of_sum_of_exponentials(const Term& given, const Axes& axes) {
  const Term x = as_real(given);
  // A finite shift, so that infinities pass through.
  const double largest = x.dtype() == DType::Float32 ? std::numeric_limits<float>::max()
                                                     : std::numeric_limits<double>::max();
  const Term peak =
      minimum(maximum(x.reduced(Reducer::Max, axes), x.literal(-largest)), x.literal(largest));
  return log_of_sum((x - peak).map(PointwiseOp::Exp), axes) + peak;
}

Operands lower_reduce(Lowering& lowering, Reduction reduce) {
  const Term data = Term::input(lowering, 0);
  const int rank = data.operand().rank();
  Axes axes = resolve_axes(lowering.ints_input(1), rank);
  if (axes.empty() && !lowering.attributes().flag("noop_with_empty_axes")) axes = all_axes(rank);
  Operand result = reduce(data, axes).cast(data.dtype());
  if (!lowering.attributes().flag("keepdims", true)) {
    std::ranges::sort(axes, std::greater<>());
    for (const int axis : axes) result = result.viewed(result.layout.without_axis(axis));
  }
  return {result};
}

Operator reducer(std::string_view name, Reduction reduce) {
  return {name,
          2,
          {"keepdims", "noop_with_empty_axes"},
          [reduce](Lowering& lowering) { return lower_reduce(lowering, reduce); },
          lift_attribute("axes", 1)};
}

}  // namespace

std::vector<Operator> reduce_operators() {
  return {reducer("ReduceSum", plainly<Reducer::Sum>),
          reducer("ReduceMean", plainly<Reducer::Mean>),
          reducer("ReduceMax", plainly<Reducer::Max>),
          reducer("ReduceMin", plainly<Reducer::Min>),
          reducer("ReduceProd", plainly<Reducer::Product>),
          reducer("ReduceL1", sum_of_sizes),
          reducer("ReduceL2", euclidean_norm),
          reducer("ReduceSumSquare", sum_of_squares),
          reducer("ReduceLogSum", log_of_sum),
          reducer("ReduceLogSumExp", log_of_sum_of_exponentials)};
}

}  // namespace assay
