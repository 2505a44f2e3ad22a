#pragma once

#include <arm_neon.h>

#include <cstddef>
#include <cstdint>

#include "engine/kernels/micro/compiler.h"

// portable_primitives.h says what each of these does.

namespace assay {
namespace {

inline constexpr int kLanes = 4;
/// 24 sums, 4 vectors of weights and an input take 29 of the 32 registers.
inline constexpr int kTileVectors = 4;

inline constexpr int kPairProductBits = 32;

using Floats = float __attribute__((vector_size(16)));
using Ints = int32_t __attribute__((vector_size(16)));
/// Neon has no masked loads or stores, so this is a count of lanes.
using LaneMask = int64_t;

ASSAY_INLINE LaneMask first_lanes(int64_t count) { return count; }

ASSAY_INLINE Floats load_masked(const void* source, LaneMask mask) {
  const auto word = [&](int lane) ASSAY_INLINE_LAMBDA {
    float value = 0;
    __builtin_memcpy(&value, static_cast<const float*>(source) + lane, sizeof value);
    return value;
  };
  Floats x{};
  if (mask == kLanes) {
    __builtin_memcpy(&x, source, sizeof x);
    return x;
  }
  x[0] = word(0);
  if (mask > 1) x[1] = word(1);
  if (mask > 2) x[2] = word(2);
  return x;
}

ASSAY_INLINE void store_first(float* target, Floats x, int64_t count) {
  if (count == kLanes) {
    __builtin_memcpy(target, &x, sizeof x);
    return;
  }
  target[0] = x[0];
  if (count > 1) target[1] = x[1];
  if (count > 2) target[2] = x[2];
}

ASSAY_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }

// Neither fmin nor fminnm will do: of a NaN and a number, one always gives the NaN and one never.
ASSAY_INLINE Floats lesser(Floats a, Floats b) { return vbslq_f32(vcltq_f32(a, b), a, b); }
ASSAY_INLINE Floats greater(Floats a, Floats b) { return vbslq_f32(vcgtq_f32(a, b), a, b); }

ASSAY_INLINE Floats square_root(Floats x) { return vsqrtq_f32(x); }

/// The first int16 of each lane, and then the second of each. A tile does this once for each input
/// and each vector of weights, and not for each product.
ASSAY_INLINE int16x8_t unzipped(Ints pairs) {
  const auto halves = __builtin_bit_cast(int16x8_t, pairs);
  return vuzp1q_s16(halves, vrev32q_s16(halves));
}

ASSAY_INLINE Ints add_pair_products(Ints sums, Ints a, Ints b) {
  const int16x8_t x = unzipped(a);
  const int16x8_t y = unzipped(b);
  return vmlal_high_s16(vmlal_s16(sums, vget_low_s16(x), vget_low_s16(y)), x, y);
}

ASSAY_INLINE void store_as_int16(std::byte* target, Ints x) {
  const int16x4_t narrow = vmovn_s32(x);
  __builtin_memcpy(target, &narrow, sizeof narrow);
}

ASSAY_INLINE void store_as_uint8(std::byte* target, Ints x) {
  const int16x4_t halves = vmovn_s32(x);
  const int8x8_t narrow = vmovn_s16(vcombine_s16(halves, halves));
  __builtin_memcpy(target, &narrow, kLanes);
}

ASSAY_INLINE Ints load_uint8(const std::byte* source) {
  uint32_t word = 0;
  __builtin_memcpy(&word, source, sizeof word);
  const uint16x8_t halves = vmovl_u8(vreinterpret_u8_u32(vdup_n_u32(word)));
  return __builtin_bit_cast(Ints, vmovl_u16(vget_low_u16(halves)));
}

}  // namespace
}  // namespace assay
