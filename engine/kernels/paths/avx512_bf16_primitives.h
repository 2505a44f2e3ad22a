#pragma once

#include "engine/kernels/paths/avx512_primitives.h"

namespace assay {
namespace {

/// Adds the products of each lane's two bfloat16 to `sums`. Subnormal numbers count as 0.
ASSAY_INLINE Floats add_bfloat_products(Floats sums, Floats a, Floats b) {
  // As with a multiply-add, this keeps each sum in its register.
  asm volatile("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
  return sums;
}

}  // namespace
}  // namespace assay
