#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

// The arithmetic that vdpbf16ps and tdpbf16ps share. SIMDe has neither.

namespace assay::test {

/// Both take subnormal numbers for 0, whatever the thread's mode.
inline float flushed(float x) {
  return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0F, x) : x;
}

/// Adds the product of the bfloat16 at `place`, 0 or 1, of two words, and rounds once.
inline float add_bfloat_product(float sum, uint32_t a, uint32_t b, int place) {
  const auto factor = [&](uint32_t pair) {
    return flushed(std::bit_cast<float>(pair >> (16 * place) << 16));
  };
  return flushed(std::fma(factor(a), factor(b), flushed(sum)));
}

}  // namespace assay::test
