#pragma once

#include "engine/kernels/paths/avx512_primitives.h"

// avx_vnni_primitives.h says what each of these does.

namespace assay {
namespace {

ASSAY_INLINE Ints add_quad_products(Ints sums, Ints integers, Ints weights) {
  return __builtin_bit_cast(Ints,
                            _mm512_dpbusd_epi32(native(sums), native(integers), native(weights)));
}

}  // namespace
}  // namespace assay
