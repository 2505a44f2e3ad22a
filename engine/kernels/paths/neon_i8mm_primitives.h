#pragma once

#include "engine/kernels/paths/neon_primitives.h"

// avx_vnni_primitives.h says what each of these does.

namespace assay {
namespace {

// Not usmmla, which wants eight bytes of a column together and mixes two rows' sums in a vector.
ASSAY_INLINE Ints add_quad_products(Ints sums, Ints integers, Ints weights) {
  return vusdotq_s32(sums, __builtin_bit_cast(uint8x16_t, integers),
                     __builtin_bit_cast(int8x16_t, weights));
}

}  // namespace
}  // namespace assay
