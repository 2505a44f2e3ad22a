#pragma once

#include <array>
#include <functional>

#include "engine/ops/lowering.h"

namespace assay {

/// Neighbouring elements of a result, and the elements of each operand that make them.
struct ElementRow {
  static constexpr size_t kMaxOperands = 3;

  int64_t count;
  std::byte* output;
  std::array<const std::byte*, kMaxOperands> inputs;
  std::array<int64_t, kMaxOperands> strides;  ///< In elements.

  template <class T>
  const T* input(size_t index) const {
    return reinterpret_cast<const T*>(inputs[index]);
  }
};

/// Works element by element on types that pointwise programs do not take. The operands are
/// broadcast together. `fill` may be called from several threads at once.
Operand map_rows(Lowering& lowering, DType result, std::vector<Operand> operands,
                 std::function<void(const ElementRow&)> fill);

/// Fills a row with `function` of two operands of type `T`.
template <class T, class Function>
void fill_row(const ElementRow& row, const Function& function) {
  auto* output = reinterpret_cast<decltype(function(T{}, T{}))*>(row.output);
  const T* a = row.input<T>(0);
  const T* b = row.input<T>(1);
  const auto [a_stride, b_stride, unused] = row.strides;
  for (int64_t i = 0, count = row.count; i < count; ++i) {
    output[i] = function(a[i * a_stride], b[i * b_stride]);
  }
}

}  // namespace assay
