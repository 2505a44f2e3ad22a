#include <algorithm>
#include <array>

#include "engine/ops/operator.h"

namespace assay {
namespace {

// Row `axis` of `indices` gets that coordinate of each of the `count` true elements.
void write_coordinates(const bool* mask, const Shape& shape, int64_t count, int64_t* indices) {
  const int rank = static_cast<int>(shape.size());
  std::array<int64_t, kMaxRank> at{};
  for (int64_t found = 0; found < count; ++mask) {
    if (*mask) {
      for (int axis = 0; axis < rank; ++axis) indices[axis * count + found] = at[axis];
      ++found;
    }
    for (int axis = rank - 1; axis >= 0 && ++at[axis] == shape[axis]; --axis) at[axis] = 0;
  }
}

Operands lower_non_zero(Lowering& lowering) {
  const auto [count, findings] = lowering.survey([&] {
    const Operand mask = lowering.contiguous(lowering.input(0), DType::Bool);
    const Operand total = lowering.allocate(Layout(DType::Int64, {}));
    lowering.emit({mask}, total, [size = mask.size()](const Target& /*target*/) {
      return Kernel{[size](const KernelArguments& at) {
        *at.output<int64_t>() = std::count(at.input<bool>(), at.input<bool>() + size, true);
      }};
    });
    return Survey{total, mask};
  });
  const Operand indices = lowering.allocate(Layout(DType::Int64, {findings.rank(), count}));
  lowering.emit({findings}, indices,
                [shape = findings.shape(), found = count](const Target& /*target*/) {
                  return Kernel{[shape, found](const KernelArguments& at) {
                    write_coordinates(at.input<bool>(), shape, found, at.output<int64_t>());
                  }};
                });
  return {indices};
}

}  // namespace

std::vector<Operator> non_zero_operators() { return {{"NonZero", 1, {}, lower_non_zero}}; }

}  // namespace assay
