#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/kernels/micro/compiler.h"

// The few operations that vector extensions cannot express well. Every path defines these names.

namespace assay {
namespace {

inline constexpr int kLanes = 4;
/// Vectors across a product's register tile.
inline constexpr int kTileVectors = 2;

/// What add_pair_products() keeps of each product.
inline constexpr int kPairProductBits = 16;

using Floats = float __attribute__((vector_size(16)));
using Ints = int32_t __attribute__((vector_size(16)));
using LaneMask = int64_t;

/// `count` is from 1 to kLanes, here and in store_first().
ASSAY_INLINE LaneMask first_lanes(int64_t count) { return count; }

/// Other lanes are zero, and their memory is not touched.
ASSAY_INLINE Floats load_masked(const void* source, LaneMask mask) {
  Floats x{};
  if (mask == kLanes) {
    __builtin_memcpy(&x, source, sizeof x);
    return x;
  }
  for (int lane = 0; lane < kLanes - 1; ++lane) {
    float value = 0;
    if (lane < mask) __builtin_memcpy(&value, static_cast<const float*>(source) + lane, 4);
    x[lane] = value;
  }
  return x;
}

ASSAY_INLINE void store_first(float* target, Floats x, int64_t count) {
  for (int lane = 0; lane < kLanes; ++lane) {
    if (lane < count) target[lane] = x[lane];
  }
}

/// a * b + c, rounded once or twice.
ASSAY_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return a * b + c; }

/// These two give `b` if either is NaN.
ASSAY_INLINE Floats lesser(Floats a, Floats b) { return a < b ? a : b; }
ASSAY_INLINE Floats greater(Floats a, Floats b) { return a > b ? a : b; }

ASSAY_INLINE Floats square_root(Floats x) {
  for (int lane = 0; lane < kLanes; ++lane) x[lane] = __builtin_sqrtf(x[lane]);
  return x;
}

/// Adds the products of each lane's two int16 to `sums`, which may wrap around.
ASSAY_INLINE Ints add_pair_products(Ints sums, Ints a, Ints b) {
  using Halves = int16_t __attribute__((vector_size(16)));
  using Unsigned = uint32_t __attribute__((vector_size(16)));
  const auto products =
      __builtin_bit_cast(Ints, __builtin_bit_cast(Halves, a) * __builtin_bit_cast(Halves, b));
  const auto raised = __builtin_bit_cast(Ints, __builtin_bit_cast(Unsigned, products) << 16);
  return sums + (products >> 16) + (raised >> 16);
}

/// Every lane fits.
ASSAY_INLINE void store_as_int16(std::byte* target, Ints x) {
  using Narrow = int16_t __attribute__((vector_size(8)));
  const Narrow narrow = __builtin_convertvector(x, Narrow);
  __builtin_memcpy(target, &narrow, sizeof narrow);
}

/// Every lane fits.
ASSAY_INLINE void store_as_uint8(std::byte* target, Ints x) {
  for (int lane = 0; lane < kLanes; ++lane) target[lane] = static_cast<std::byte>(x[lane]);
}

ASSAY_INLINE Ints load_uint8(const std::byte* source) {
  Ints x{};
  for (int lane = 0; lane < kLanes; ++lane) x[lane] = static_cast<int32_t>(source[lane]);
  return x;
}

}  // namespace
}  // namespace assay
