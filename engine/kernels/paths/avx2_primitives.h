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

inline constexpr int kLanes = 8;
/// 12 sums, 2 vectors of weights, an input and a product fill the 16 registers.
inline constexpr int kTileVectors = 2;

inline constexpr int kPairProductBits = 32;

using Floats = float __attribute__((vector_size(32)));
using Ints = int32_t __attribute__((vector_size(32)));
using LaneMask = Ints;

ASSAY_INLINE __m256i native(Ints x) { return __builtin_bit_cast(__m256i, x); }

ASSAY_INLINE LaneMask first_lanes(int64_t count) {
  return Ints{0, 1, 2, 3, 4, 5, 6, 7} < static_cast<int32_t>(count);
}

ASSAY_INLINE Floats load_masked(const void* source, LaneMask mask) {
  return _mm256_maskload_ps(static_cast<const float*>(source), native(mask));
}

// In pieces, because AMD's masked store is microcoded.
ASSAY_INLINE void store_first(float* target, Floats x, int64_t count) {
  if (count == kLanes) {
    _mm256_storeu_ps(target, x);
    return;
  }
  __m128 rest = _mm256_castps256_ps128(x);
  if ((count & 4) != 0) {
    _mm_storeu_ps(target, rest);
    rest = _mm256_extractf128_ps(x, 1);
    target += 4;
  }
  if ((count & 2) != 0) {
    __builtin_memcpy(target, &rest, 2 * sizeof(float));
    rest = _mm_movehl_ps(rest, rest);
    target += 2;
  }
  if ((count & 1) != 0) _mm_store_ss(target, rest);
}

ASSAY_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
ASSAY_INLINE Floats lesser(Floats a, Floats b) { return _mm256_min_ps(a, b); }
ASSAY_INLINE Floats greater(Floats a, Floats b) { return _mm256_max_ps(a, b); }
ASSAY_INLINE Floats square_root(Floats x) { return _mm256_sqrt_ps(x); }

ASSAY_INLINE Ints add_pair_products(Ints sums, Ints a, Ints b) {
#if defined(__AVXVNNI__) && !defined(ASSAY_EMULATED_INTRINSICS)
  return __builtin_bit_cast(Ints, _mm256_dpwssd_avx_epi32(native(sums), native(a), native(b)));
#else
  using Unsigned = uint32_t __attribute__((vector_size(32)));
  const auto products = __builtin_bit_cast(Unsigned, _mm256_madd_epi16(native(a), native(b)));
  return __builtin_bit_cast(Ints, __builtin_bit_cast(Unsigned, sums) + products);
#endif
}

ASSAY_INLINE __m128i narrow_to_int16(Ints x) {
  return _mm_packs_epi32(_mm256_castsi256_si128(native(x)), _mm256_extracti128_si256(native(x), 1));
}

ASSAY_INLINE void store_as_int16(std::byte* target, Ints x) {
  const __m128i narrow = narrow_to_int16(x);
  __builtin_memcpy(target, &narrow, sizeof narrow);
}

ASSAY_INLINE void store_as_uint8(std::byte* target, Ints x) {
  const __m128i halves = narrow_to_int16(x);
  const __m128i narrow = _mm_packus_epi16(halves, halves);
  __builtin_memcpy(target, &narrow, kLanes);
}

ASSAY_INLINE Ints load_uint8(const std::byte* source) {
  __m128i bytes{};
  __builtin_memcpy(&bytes, source, kLanes);
  return __builtin_bit_cast(Ints, _mm256_cvtepu8_epi32(bytes));
}

}  // namespace
}  // namespace assay
