#include "assay/ops/gather_along.h"

#include <cstring>

#include "assay/ops/axes.h"

namespace assay {

Operand gather_along(Lowering& lowering, const Operand& data, int axis, const Operand& indices) {
  const Operand source = lowering.packed(data);
  const int64_t count = indices.size();
  Operand result = lowering.allocate(with_extent(source.layout, axis, count));
  const AxisSplit split = split_around(source.layout, axis);
  const int64_t slice_bytes = split.inner * element_bytes(data.dtype());

  const auto gather = [=, place = lowering.node().label()](const KernelArguments& at) {
    std::byte* target = at.write;
    for (int64_t outer = 0; outer < split.outer; ++outer) {
      for (const int64_t index : std::span(at.input<int64_t>(1), count)) {
        if (index < -split.length || index >= split.length) {
          refuse("{}: the index {} is outside an axis of {}", place, index, split.length);
        }
        const int64_t slice = outer * split.length + (index < 0 ? index + split.length : index);
        std::memcpy(target, at.reads[0] + slice * slice_bytes, slice_bytes);
        target += slice_bytes;
      }
    }
  };
  lowering.emit({source, lowering.contiguous(indices, DType::Int64)}, result,
                [gather](const Target& /*target*/) { return Kernel{gather}; });
  return result;
}

Operand gather_along(Lowering& lowering, const Operand& data, int axis, const Ints& indices) {
  return gather_along(lowering, data, axis, Operand::of(Tensor::from_values(indices)));
}

}  // namespace assay
