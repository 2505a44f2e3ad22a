#pragma once

// Stands in for <immintrin.h>: SIMDe, with scalar versions of what its release 0.7.4 lacks or
// misnames.

#define ASSAY_EMULATED_INTRINSICS
#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
// Naming the type keeps SIMDe from pasting literals together, which clang-tidy cannot place.
#define SIMDE_FLOAT32_TYPE float

#include <simde/x86/avx2.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/fmadd.h>
#include <simde/x86/avx512/madd.h>
#include <simde/x86/avx512/max.h>
#include <simde/x86/avx512/min.h>
#include <simde/x86/avx512/permutexvar.h>
#include <simde/x86/avx512/sqrt.h>
#include <simde/x86/fma.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace assay::test {

inline simde__m512 maskz_loadu_ps(uint16_t mask, const void* source) {
  std::array<float, 16> lanes{};
  for (int i = 0; i < 16; ++i) {
    if ((mask >> i & 1) != 0) std::memcpy(&lanes[i], static_cast<const float*>(source) + i, 4);
  }
  return std::bit_cast<simde__m512>(lanes);
}

inline void mask_storeu_ps(float* target, uint16_t mask, simde__m512 x) {
  const auto lanes = std::bit_cast<std::array<float, 16>>(x);
  for (int i = 0; i < 16; ++i) {
    if ((mask >> i & 1) != 0) std::memcpy(target + i, &lanes[i], 4);
  }
}

/// SIMDe's own reads the lanes that are masked out.
inline simde__m256 maskload_ps(const float* source, simde__m256i mask) {
  const auto flags = std::bit_cast<std::array<int32_t, 8>>(mask);
  std::array<float, 8> lanes{};
  for (int i = 0; i < 8; ++i) {
    if (flags[i] < 0) std::memcpy(&lanes[i], source + i, 4);
  }
  return std::bit_cast<simde__m256>(lanes);
}

inline simde__m512 maskz_sqrt_ps(uint16_t mask, simde__m512 x) {
  return simde_mm512_maskz_mov_ps(mask, simde_mm512_sqrt_ps(x));
}

inline simde__m128i maskz_cvtepi32_epi8(uint16_t mask, simde__m512i x) {
  const auto lanes = std::bit_cast<std::array<int32_t, 16>>(x);
  std::array<uint8_t, 16> bytes{};
  for (int i = 0; i < 16; ++i) bytes[i] = (mask >> i & 1) != 0 ? static_cast<uint8_t>(lanes[i]) : 0;
  return std::bit_cast<simde__m128i>(bytes);
}

inline simde__m512i maskz_cvtepu8_epi32(uint16_t mask, simde__m128i x) {
  const auto bytes = std::bit_cast<std::array<uint8_t, 16>>(x);
  std::array<int32_t, 16> lanes{};
  for (int i = 0; i < 16; ++i) lanes[i] = (mask >> i & 1) != 0 ? bytes[i] : 0;
  return std::bit_cast<simde__m512i>(lanes);
}

}  // namespace assay::test

// NOLINTBEGIN(bugprone-reserved-identifier): these are the intrinsics' names.
#undef _mm256_maskload_ps
#undef _mm256_dpbusd_avx_epi32
#undef _mm512_madd_epi16
#undef _mm512_maskz_loadu_ps
#undef _mm512_mask_storeu_ps
#undef _mm512_maskz_sqrt_ps
#undef _mm512_maskz_cvtepi32_epi8
#undef _mm512_maskz_cvtepu8_epi32
#define _mm256_maskload_ps assay::test::maskload_ps
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#define _mm512_maskz_loadu_ps assay::test::maskz_loadu_ps
#define _mm512_mask_storeu_ps assay::test::mask_storeu_ps
#define _mm512_maskz_sqrt_ps assay::test::maskz_sqrt_ps
#define _mm512_maskz_cvtepi32_epi8 assay::test::maskz_cvtepi32_epi8
#define _mm512_maskz_cvtepu8_epi32 assay::test::maskz_cvtepu8_epi32
// NOLINTEND(bugprone-reserved-identifier)
