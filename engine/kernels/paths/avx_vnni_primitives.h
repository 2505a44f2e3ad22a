#pragma once

#include "engine/kernels/paths/avx2_primitives.h"

namespace assay {
namespace {

/// Adds the products of each lane's four unsigned and four signed bytes to `sums`, unsaturated.
ASSAY_INLINE Ints add_quad_products(Ints sums, Ints integers, Ints weights) {
  return __builtin_bit_cast(
      Ints, _mm256_dpbusd_avx_epi32(native(sums), native(integers), native(weights)));
}

}  // namespace
}  // namespace assay
