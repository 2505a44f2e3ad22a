#pragma once

#include "engine/kernels/paths/neon_primitives.h"

namespace assay {
namespace {

/// sdot multiplies only signed bytes, so add_quad_products() takes this from each unsigned one.
inline constexpr int32_t kQuadInputShift = 128;

/// As in avx_vnni_primitives.h, but for that shift, which flipping a byte's top bit makes.
ASSAY_INLINE Ints add_quad_products(Ints sums, Ints integers, Ints weights) {
  const int8x16_t shifted = veorq_s8(__builtin_bit_cast(int8x16_t, integers), vdupq_n_s8(INT8_MIN));
  return vdotq_s32(sums, shifted, __builtin_bit_cast(int8x16_t, weights));
}

}  // namespace
}  // namespace assay
