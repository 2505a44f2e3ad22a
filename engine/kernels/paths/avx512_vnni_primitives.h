#pragma once

#include "assay/kernels/paths/avx512_primitives.h"

// avx_vnni_primitives.h says what each of these does.

namespace assay {
namespace {

ASSAY_INLINE Ints add_quad_products(Ints sums, Ints levels, Ints weights) {
  return __builtin_bit_cast(Ints,
                            _mm512_dpbusd_epi32(native(sums), native(levels), native(weights)));
}

ASSAY_INLINE void store_as_uint8(std::byte* target, Ints x) {
  const __m128i narrow = _mm512_maskz_cvtepi32_epi8(kEveryLane, native(x));
  __builtin_memcpy(target, &narrow, sizeof narrow);
}

}  // namespace
}  // namespace assay
