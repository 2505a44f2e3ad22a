#pragma once

#include <cstddef>
#include <cstdint>

#ifndef ASSAY_EMULATED_INTRINSICS
#include <immintrin.h>
#endif

#include "engine/kernels/micro/compiler.h"

// portable_primitives.h says what each of these does.

namespace assay {
namespace {

inline constexpr int kLanes = 16;
/// 24 sums, 4 vectors of weights, an input and a product take 30 of the 32 registers.
inline constexpr int kTileVectors = 4;

inline constexpr int kPairProductBits = 32;

using Floats = float __attribute__((vector_size(64)));
using Ints = int32_t __attribute__((vector_size(64)));
using LaneMask = uint16_t;

/// GCC 12 warns about its own unmasked intrinsics, and compiles this mask away.
inline constexpr LaneMask kEveryLane = 0xFFFF;

ASSAY_INLINE __m512i native(Ints x) { return __builtin_bit_cast(__m512i, x); }

ASSAY_INLINE LaneMask first_lanes(int64_t count) {
  return static_cast<LaneMask>((1U << count) - 1);
}

ASSAY_INLINE Floats load_masked(const void* source, LaneMask mask) {
  return _mm512_maskz_loadu_ps(mask, source);
}

ASSAY_INLINE void store_first(float* target, Floats x, int64_t count) {
  _mm512_mask_storeu_ps(target, first_lanes(count), x);
}

ASSAY_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
ASSAY_INLINE Floats lesser(Floats a, Floats b) { return _mm512_maskz_min_ps(kEveryLane, a, b); }
ASSAY_INLINE Floats greater(Floats a, Floats b) { return _mm512_maskz_max_ps(kEveryLane, a, b); }
ASSAY_INLINE Floats square_root(Floats x) { return _mm512_maskz_sqrt_ps(kEveryLane, x); }

/// Each lane's four lowest bits name a lane of `table`. Only a path of this width needs it.
ASSAY_INLINE Floats look_up(Floats table, Ints indices) {
  return _mm512_maskz_permutexvar_ps(kEveryLane, native(indices), table);
}

ASSAY_INLINE Ints add_pair_products(Ints sums, Ints a, Ints b) {
#if defined(__AVX512VNNI__) && !defined(ASSAY_EMULATED_INTRINSICS)
  return __builtin_bit_cast(Ints, _mm512_dpwssd_epi32(native(sums), native(a), native(b)));
#else
  using Unsigned = uint32_t __attribute__((vector_size(64)));
  const auto products = __builtin_bit_cast(Unsigned, _mm512_madd_epi16(native(a), native(b)));
  return __builtin_bit_cast(Ints, __builtin_bit_cast(Unsigned, sums) + products);
#endif
}

ASSAY_INLINE void store_as_int16(std::byte* target, Ints x) {
  using Narrow = int16_t __attribute__((vector_size(32)));
  const Narrow narrow = __builtin_convertvector(x, Narrow);
  __builtin_memcpy(target, &narrow, sizeof narrow);
}

ASSAY_INLINE void store_as_uint8(std::byte* target, Ints x) {
  const __m128i narrow = _mm512_maskz_cvtepi32_epi8(kEveryLane, native(x));
  __builtin_memcpy(target, &narrow, sizeof narrow);
}

ASSAY_INLINE Ints load_uint8(const std::byte* source) {
  __m128i bytes;
  __builtin_memcpy(&bytes, source, kLanes);
  return __builtin_bit_cast(Ints, _mm512_maskz_cvtepu8_epi32(kEveryLane, bytes));
}

}  // namespace
}  // namespace assay
