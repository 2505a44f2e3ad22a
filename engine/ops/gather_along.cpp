#include "engine/ops/gather_along.h"

#include <cstring>

#include "engine/kernels/drivers/workers.h"
#include "engine/ops/axes.h"
#include "engine/tensor/loop_nest.h"

namespace assay {
namespace {

// A size known when compiling turns the copy into one move.
template <int64_t KnownBytes>
void copy_slices(const std::byte* source, int64_t extent, int64_t slice_bytes,
                 std::span<const int64_t> indices, std::byte* target) {
  const int64_t bytes = KnownBytes > 0 ? KnownBytes : slice_bytes;
  for (const int64_t index : indices) {
    std::memcpy(target, source + resolve_index(index, extent) * bytes, bytes);
    target += bytes;
  }
}

}  // namespace

Operand as_indices(Lowering& lowering, const Operand& indices) {
  if (is_floating(indices.dtype())) refuse("its indices must be integers");
  return lowering.contiguous(indices, DType::Int64);
}

Operand gather_along(Lowering& lowering, const Operand& data, int axis, const Operand& indices) {
  const Operand source = lowering.packed(data);
  const int64_t count = indices.size();
  const Layout layout = with_extent(source.layout, axis, count);
  const AxisSplit split = split_around(source.layout, axis);
  const int64_t bytes = split.inner * element_bytes(data.dtype());
  const auto copy = bytes == 4 ? copy_slices<4> : (bytes == 8 ? copy_slices<8> : copy_slices<0>);
  constexpr int64_t kBytesPerStep = 16;
  const int64_t steps = split.outer * count * (1 + bytes / kBytesPerStep);

  const auto gather = [=](const KernelArguments& at, const Target& target) {
    const int workers = workers_for(steps, target.threads);
    const int64_t parts = split.outer < workers ? workers : 1;
    parallel_for(split.outer * parts, workers, [&](int64_t task, int /*worker*/) {
      const int64_t outer = task / parts;
      const Share share = share_of(count, task % parts, parts);
      copy(at.reads[0] + outer * split.length * bytes, split.length, bytes,
           std::span(at.input<int64_t>(1) + share.first, share.count),
           at.write + (outer * count + share.first) * bytes);
    });
  };
  return lowering.compute({source, as_indices(lowering, indices)}, layout, gather);
}

Operand gather_along(Lowering& lowering, const Operand& data, int axis, const Ints& indices) {
  return gather_along(lowering, data, axis, Operand::of(Tensor::from_values(indices)));
}

Operand element_positions(Lowering& lowering, const Shape& shape, int axis,
                          const Operand& indices) {
  bool fits = indices.rank() == std::ssize(shape);
  for (int other = 0; fits && other < indices.rank(); ++other) {
    fits = other == axis || indices.extent(other) <= shape[other];
  }
  if (!fits) {
    refuse("indices of {} do not fit data of {}", format_shape(indices.shape()),
           format_shape(shape));
  }
  Shape strides = Layout(DType::Bool, shape).strides();
  const int64_t step = std::exchange(strides[axis], 0);
  const Layout layout(DType::Int64, indices.shape());
  const LoopNest loops(std::array{layout, Layout(DType::Int64, indices.shape(), strides)});
  const auto locate = [=, extent = shape[axis]](const KernelArguments& at, const Target&) {
    const auto* index = at.input<int64_t>();
    auto* position = at.output<int64_t>();
    for (int64_t row = 0, rows = loops.trips(1); row < rows; ++row) {
      const int64_t start = loops.offset(1, row, 1);
      for (int64_t i = 0; i < loops.extent(0); ++i) {
        *position++ = start + i * loops.stride(0, 1) + resolve_index(*index++, extent) * step;
      }
    }
  };
  return lowering.compute({as_indices(lowering, indices)}, layout, locate);
}

Operand gather_elements(Lowering& lowering, const Operand& data, int axis, const Operand& indices) {
  const Operand positions = element_positions(lowering, data.shape(), axis, indices);
  const Operand flat = lowering.reshaped(data, {data.size()});
  return lowering.reshaped(gather_along(lowering, flat, 0, positions), indices.shape());
}

}  // namespace assay
