#include <algorithm>
#include <limits>
#include <numeric>

#include "engine/ops/axes.h"
#include "engine/ops/gather_along.h"
#include "engine/ops/operator.h"
#include "engine/ops/scalar_arithmetic.h"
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

struct Ranking {
  int64_t count = 1;
  bool largest = true;
  bool prefers_last = false;  // Among equals.
};

// NaN counts as the largest number.
template <class T>
bool is_above(T a, T b) {
  return a > b || (std::isnan(a) && !std::isnan(b));
}

template <class T>
void rank_lines(const Ranking& how, const AxisSplit& split, const KernelArguments& at) {
  const std::span order(reinterpret_cast<int64_t*>(at.scratch), how.count > 1 ? split.length : 0);
  for (int64_t line = 0; line < split.outer * split.inner; ++line) {
    const T* values = at.input<T>() + line_start(split, line);
    int64_t* best = at.output<int64_t>() + line_start({split.outer, how.count, split.inner}, line);
    const auto comes_before = [&](int64_t i, int64_t j) {
      const T a = values[(how.largest ? i : j) * split.inner];
      const T b = values[(how.largest ? j : i) * split.inner];
      return is_above(a, b) || (!is_above(b, a) && (how.prefers_last ? i > j : i < j));
    };
    if (how.count == 1) {
      int64_t leader = 0;
      for (int64_t i = 1; i < split.length; ++i) leader = comes_before(i, leader) ? i : leader;
      *best = leader;
      continue;
    }
    std::iota(order.begin(), order.end(), int64_t{0});
    std::partial_sort(order.begin(), order.begin() + how.count, order.end(), comes_before);
    for (int64_t i = 0; i < how.count; ++i) best[i * split.inner] = order[i];
  }
}

// The indices of the leading elements along `axis`, in order.
Operand ranked_indices(Lowering& lowering, const Ranking& how, int axis) {
  const Operand& input = lowering.input(0);
  if (how.count < 0 || how.count > input.extent(axis)) {
    refuse("{} elements cannot be chosen from an axis of {}", how.count, input.extent(axis));
  }
  const Operand data = lowering.packed(input, widened(input.dtype()));
  const AxisSplit split = split_around(data.layout, axis);
  Shape shape = data.shape();
  shape[axis] = how.count;
  const auto rank = visit_widened(data.dtype(), []<class T>(T /*zero*/) { return &rank_lines<T>; });
  return lowering.compute(
      {data}, Layout::in_order(DType::Int64, shape, data.layout.axis_order()),
      [=](const KernelArguments& at, const Target& /*target*/) { rank(how, split, at); },
      how.count > 1 ? Layout(DType::Int64, {split.length}).bytes() : 0);
}

Operator extreme_index(std::string_view name, bool largest) {
  return {name, 1, {"axis", "keepdims", "select_last_index"}, [largest](Lowering& lowering) {
            const Attributes& given = lowering.attributes();
            const int axis = lowering.axis_attribute(0);
            const Operand indices =
                ranked_indices(lowering, {1, largest, given.flag("select_last_index")}, axis);
            if (given.flag("keepdims", true)) return Operands{indices};
            return Operands{indices.viewed(indices.layout.without_axis(axis))};
          }};
}

Operands lower_top_k(Lowering& lowering) {
  const int axis = lowering.axis_attribute(-1);
  const Ints count = lowering.ints_input(1);
  if (count.size() != 1) refuse("K must be one number");
  const Operand indices =
      ranked_indices(lowering, {count[0], lowering.attributes().flag("largest", true)}, axis);
  return {gather_elements(lowering, lowering.input(0), axis, indices), indices};
}

struct Accumulation {
  std::optional<PointwiseOp> op;  // Add or Mul. Empty for the logarithm of a sum of exponentials.
  bool exclusive = false;
  bool reverse = false;

  template <class T>
  T next(T total, T value) const {
    if (op) return apply_scalar(*op, total, value);
    const auto high = static_cast<double>(apply_scalar(PointwiseOp::Max, total, value));
    const auto low = static_cast<double>(apply_scalar(PointwiseOp::Min, total, value));
    return static_cast<T>(std::isfinite(high) ? high + std::log1p(std::exp(low - high)) : high);
  }
};

template <class T>
void accumulate_lines(const AxisSplit& split, const Accumulation& how, const KernelArguments& at) {
  const int64_t step = how.reverse ? -split.inner : split.inner;
  for (int64_t line = 0; line < split.outer * split.inner; ++line) {
    int64_t place = line_start(split, line) + (how.reverse ? (split.length - 1) * split.inner : 0);
    T total = how.op == PointwiseOp::Mul ? 1 : 0;
    for (int64_t i = 0; i < split.length; ++i, place += step) {
      const T next = i == 0 ? at.input<T>()[place] : how.next(total, at.input<T>()[place]);
      at.output<T>()[place] = how.exclusive ? total : next;
      total = next;
    }
  }
}

Term accumulated(const Term& x, int axis, const Accumulation& how) {
  const Operand data = x.lowering().packed(x, widened(x.dtype()));
  const AxisSplit split = split_around(data.layout, axis);
  const auto accumulate =
      visit_widened(data.dtype(), []<class T>(T /*zero*/) { return &accumulate_lines<T>; });
  const Operand totals = x.lowering().compute(
      {data}, data.layout,
      [=](const KernelArguments& at, const Target&) { accumulate(split, how, at); });
  return Term(x.lowering(), totals).cast(x.dtype());
}

Operator cumulative(std::string_view name, PointwiseOp op) {
  return {name, 2, {"exclusive", "reverse"}, [op](Lowering& lowering) {
            const Term x = Term::input(lowering, 0);
            const Ints axis = lowering.ints_input(1);
            if (axis.size() != 1) refuse("its axis must be one number");
            const Attributes& given = lowering.attributes();
            return Operands{accumulated(x, resolve_axis(axis[0], x.rank()),
                                        {op, given.flag("exclusive"), given.flag("reverse")})};
          }};
}

Operands lower_log_cumulative_sum(Lowering& lowering) {
  const Term x = Term::real_input(lowering, 0);
  return {accumulated(x.cast(DType::Float64), lowering.axis_attribute(0), {}).cast(x.dtype())};
}

}  // namespace

std::vector<Operator> reduce_operators() {
  // TopK always sorts, which `sorted` = 0 allows.
  return {reducer("ReduceSum", plainly<Reducer::Sum>),
          reducer("ReduceMean", plainly<Reducer::Mean>),
          reducer("ReduceMax", plainly<Reducer::Max>),
          reducer("ReduceMin", plainly<Reducer::Min>),
          reducer("ReduceProd", plainly<Reducer::Product>),
          reducer("ReduceL1", sum_of_sizes),
          reducer("ReduceL2", euclidean_norm),
          reducer("ReduceSumSquare", sum_of_squares),
          reducer("ReduceLogSum", log_of_sum),
          reducer("ReduceLogSumExp", log_of_sum_of_exponentials),
          extreme_index("ArgMax", true),
          extreme_index("ArgMin", false),
          {"TopK", 2, {"axis", "largest", "sorted"}, lower_top_k, lift_attribute("k", 1)},
          cumulative("CumSum", PointwiseOp::Add),
          cumulative("CumProd", PointwiseOp::Mul),
          {"LogCumSumExp", 1, {"axis"}, lower_log_cumulative_sum}};
}

}  // namespace assay
