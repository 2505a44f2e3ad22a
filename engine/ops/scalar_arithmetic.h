#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "assay/kernels/pointwise_program.h"
#include "assay/tensor/dtype.h"

namespace assay {

/// Types other than float32 have no vector kernels. They are worked on in the widest type of
/// their kind, and converted back.
template <class Visitor>
decltype(auto) visit_widened(DType dtype, const Visitor& visitor) {
  if (is_floating(dtype)) return visitor(double{});
  if (dtype == DType::UInt64) return visitor(uint64_t{});
  return visitor(int64_t{});
}

/// A binary operation. Integers wrap around, and dividing one by zero throws InputError.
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

}  // namespace assay
