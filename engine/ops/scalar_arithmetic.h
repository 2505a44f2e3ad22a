#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <type_traits>

#include "assay/kernels/pointwise_program.h"
#include "assay/tensor/dtype.h"
#include "engine/ops/lowering.h"

namespace assay {

// Plain loops, for the element types and operations that have no vector kernel.

/// So that loops are not compiled for every type, integers and bool are worked on in 64 bits and
/// converted back.
template <class Visitor>
decltype(auto) visit_widened(DType dtype, const Visitor& visitor) {
  if (dtype == DType::Float32) return visitor(float{});
  if (dtype == DType::Float64) return visitor(double{});
  if (dtype == DType::UInt64) return visitor(uint64_t{});
  return visitor(int64_t{});
}

inline DType widened(DType dtype) {
  return visit_widened(dtype, []<class T>(T /*zero*/) { return dtype_of<T>(); });
}

/// Calls `visitor` with an unsigned integer as wide as `dtype`, for loops that only move elements.
template <class Visitor>
decltype(auto) visit_bits(DType dtype, const Visitor& visitor) {
  if (element_bytes(dtype) == 1) return visitor(uint8_t{});
  if (element_bytes(dtype) == 2) return visitor(uint16_t{});
  if (element_bytes(dtype) == 4) return visitor(uint32_t{});
  return visitor(uint64_t{});
}

/// One of the operations from Add to Max. Integers wrap around, and dividing one by zero throws
/// InputError.
template <class T>
T apply_scalar(PointwiseOp op, T a, T b) {
  if (op == PointwiseOp::Min) return std::isnan(b) ? b : std::min(a, b);
  if (op == PointwiseOp::Max) return std::isnan(b) ? b : std::max(a, b);
  using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  const auto x = static_cast<Wrapping>(a);
  const auto y = static_cast<Wrapping>(b);
  if (op == PointwiseOp::Add) return static_cast<T>(x + y);
  if (op == PointwiseOp::Sub) return static_cast<T>(x - y);
  if (op == PointwiseOp::Mul) return static_cast<T>(x * y);
  if constexpr (std::is_integral_v<T>) {
    if (b == 0) refuse("an integer is divided by zero");
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) return static_cast<T>(0 - x);
  }
  return a / b;
}

/// Any instruction, in float64. The vector kernels are tested against it.
double apply_instruction(const PointwiseInstruction& instruction, double a, double b);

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
