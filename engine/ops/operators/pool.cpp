#include <algorithm>
#include <cmath>

#include "assay/kernels/pooling.h"
#include "engine/ops/axes.h"
#include "engine/ops/operator.h"
#include "engine/ops/sliding_window.h"
#include "engine/ops/term.h"

namespace assay {
namespace {

using WindowAxes = std::vector<WindowAxis>;

WindowAxes pooling_window(const Lowering& lowering) {
  const auto kernel = lowering.attributes().require<Ints>("kernel_shape");
  if (kernel.empty()) refuse("its window has no axes");
  WindowAxes axes = sliding_axes(lowering.attributes(), lowering.input(0).shape(), kernel);
  for (const WindowAxis& axis : axes) {
    if (std::max(axis.pad_begin, axis.pad_end) >= axis.span()) {
      refuse("its padding is as wide as its window");
    }
  }
  return axes;
}

// Pools one or two axes from `first` on, which are neighbours in the memory `order`.
Term pool_axes(PoolingKind kind, const Term& x, const std::vector<int>& order, int first,
               std::span<const WindowAxis> axes) {
  Lowering& lowering = x.lowering();
  Shape shape = x.shape();
  const Operand data = lowering.arranged(x, Layout::in_order(DType::Float32, shape, order));
  int64_t batch = 1;
  int64_t channels = 1;
  int64_t* side = &batch;
  for (const int axis : order) {
    if (axis >= first && axis < first + std::ssize(axes)) {
      shape[axis] = axes[axis - first].output;
      side = &channels;
    } else {
      *side *= shape[axis];
    }
  }
  Window window;
  window.width = axes.back();
  if (axes.size() == 2) window.height = axes.front();
  const Operand output = lowering.allocate(Layout::in_order(DType::Float32, shape, order));
  const auto make_kernel = [=](const Target& target, const QuantizedLinks& links = {}) {
    return Kernel{[=, is_quantized = links.reads_quantized](const KernelArguments& at) {
      if (is_quantized)
        return pool_quantized(batch, channels, window, at.reads[0], at.write, target);
      pool_windows(kind, batch, channels, window, at.input(), at.output(), target);
    }};
  };
  std::optional<Int8Step> int8;
  if (kind == PoolingKind::Max) int8 = Int8Step{make_kernel, channels};
  lowering.emit({data}, output, make_kernel, std::move(int8));
  return {lowering, output};
}

// Every kind of pooling can be done a few axes at a time.
Term pooled(PoolingKind kind, Term x, const WindowAxes& axes) {
  std::vector<int> channels_last = all_axes(x.operand().rank());
  std::rotate(channels_last.begin() + 1, channels_last.begin() + 2, channels_last.end());
  for (int end = static_cast<int>(axes.size()); end > 0; end -= 2) {
    const int first = std::max(end - 2, 0);
    x = pool_axes(kind, x, channels_last, first + 2, std::span(axes).subspan(first, end - first));
  }
  return x;
}

// Finds the first largest element of one window. Positions are in a row-major plane.
struct WindowSearch {
  const WindowAxes& axes;
  const float* plane;
  std::array<int64_t, kMaxRank> window{};
  int64_t best = -1;

  void visit(size_t depth, int64_t position) {
    if (depth == axes.size()) {
      const bool wins = best < 0 || plane[position] > plane[best] ||
                        (std::isnan(plane[position]) && !std::isnan(plane[best]));
      if (wins) best = position;
      return;
    }
    const WindowAxis& axis = axes[depth];
    const int64_t start = window[depth] * axis.stride - axis.pad_begin;
    const int64_t end = std::min(start + axis.span(), axis.input);
    const int64_t inside =
        start < 0 ? (start % axis.dilation + axis.dilation) % axis.dilation : start;
    for (int64_t at = inside; at < end; at += axis.dilation) {
      visit(depth + 1, position * axis.input + at);
    }
  }
};

int64_t column_major_position(const WindowAxes& axes, int64_t row_major) {
  int64_t position = 0;
  for (auto axis = axes.rbegin(); axis != axes.rend(); row_major /= axis++->input) {
    position = position * axis->input + row_major % axis->input;
  }
  return position;
}

Operand max_indices(const Term& x, const WindowAxes& axes, const Shape& shape) {
  const int rank = x.operand().rank();
  const int64_t inputs = extent_product(x.shape(), 2, rank);
  const int64_t outputs = extent_product(shape, 2, rank);
  const int64_t planes = shape[0] * shape[1];
  const bool column_major = x.lowering().attributes().flag("storage_order");
  const auto find = [=](const KernelArguments& at, const Target& /*target*/) {
    for (int64_t index = 0; index < planes * outputs; ++index) {
      const int64_t start = index / outputs * inputs;
      WindowSearch search{axes, at.input() + start};
      int64_t rest = index;
      for (size_t i = axes.size(); i-- > 0; rest /= axes[i].output) {
        search.window[i] = rest % axes[i].output;
      }
      search.visit(0, 0);
      const int64_t best = std::max<int64_t>(search.best, 0);
      at.output<int64_t>()[index] =
          start + (column_major ? column_major_position(axes, best) : best);
    }
  };
  return x.lowering().compute({x.lowering().contiguous(x)}, Layout(DType::Int64, shape), find);
}

Operands lower_max_pool(Lowering& lowering) {
  const DType dtype = lowering.input(0).dtype();
  // float32 holds 8-bit integers exactly.
  if (element_bytes(dtype) > 1) std::ignore = lowering.float_input(0);
  const Term x = Term::input(lowering, 0).cast(DType::Float32);
  const WindowAxes axes = pooling_window(lowering);
  const Term result = pooled(PoolingKind::Max, x, axes).cast(dtype);
  if (!lowering.wants_output(1)) return {result};
  return {result, max_indices(x, axes, result.shape())};
}

Operands lower_average_pool(Lowering& lowering) {
  const bool with_padding = lowering.attributes().flag("count_include_pad");
  return {pooled(with_padding ? PoolingKind::AverageWithPadding : PoolingKind::Average,
                 {lowering, lowering.float_input(0)}, pooling_window(lowering))};
}

double norm_order(const Lowering& lowering) {
  return static_cast<double>(checked_size(lowering.attributes().integer("p", 2), 1, "p"));
}

Operands lower_lp_pool(Lowering& lowering) {
  const double order = norm_order(lowering);
  const Term sizes = Term(lowering, lowering.float_input(0)).map(PointwiseOp::Abs);
  return {
      power(pooled(PoolingKind::Sum, power(sizes, order), pooling_window(lowering)), 1 / order)};
}

Term over_each_plane(Reducer reducer, const Term& x) {
  return x.reduced(reducer, all_axes(x.operand().rank(), 2));
}

Operator global_pool(std::string_view name, Reducer reducer) {
  return {name, 1, {}, [reducer](Lowering& lowering) {
            return Operands{over_each_plane(reducer, Term::real_input(lowering, 0))};
          }};
}

Operands lower_global_lp_pool(Lowering& lowering) {
  const double order = norm_order(lowering);
  const Term sizes = Term::real_input(lowering, 0).map(PointwiseOp::Abs);
  return {power(over_each_plane(Reducer::Sum, power(sizes, order)), 1 / order)};
}

// Local response normalisation pools squares across channels.
Operands lower_lrn(Lowering& lowering) {
  const Attributes& given = lowering.attributes();
  const Term x(lowering, lowering.float_input(0));
  const int rank = x.operand().rank();
  const int64_t channels = x.shape()[resolve_axis(1, rank)];
  const int64_t size = checked_size(given.require<int64_t>("size"), 1, "size");
  const WindowAxis window{channels, channels, size, 1, 1, (size - 1) / 2, size / 2};
  const Term sums = pool_axes(PoolingKind::Sum, x * x, all_axes(rank), 1, {&window, 1});
  const double gain = given.real("alpha", 1e-4F) / static_cast<double>(size);
  return {x / power(sums * gain + given.real("bias", 1), given.real("beta", 0.75F))};
}

std::vector<std::string_view> window_attributes_and(std::string_view own) {
  return {"auto_pad", "ceil_mode", "dilations", "kernel_shape", "pads", "strides", own};
}

}  // namespace

std::vector<Operator> pool_operators() {
  return {{"MaxPool", 1, window_attributes_and("storage_order"), lower_max_pool},
          {"AveragePool", 1, window_attributes_and("count_include_pad"), lower_average_pool},
          {"LpPool", 1, window_attributes_and("p"), lower_lp_pool},
          global_pool("GlobalAveragePool", Reducer::Mean),
          global_pool("GlobalMaxPool", Reducer::Max),
          {"GlobalLpPool", 1, {"p"}, lower_global_lp_pool},
          {"LRN", 1, {"alpha", "beta", "bias", "size"}, lower_lrn}};
}

}  // namespace assay
