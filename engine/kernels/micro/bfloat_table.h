#pragma once

#include "engine/kernels/micro/product.h"

namespace assay {
namespace {

/// The nearest bfloat16, with ties to even, in the upper half of each lane.
ASSAY_INLINE Words nearest_bfloats(Floats x) {
  const auto bits = bits_as<Words>(x);
  // The carry could make a zero or an infinity of a NaN.
  return ((bits + 0x7FFF + (bits >> 16 & 1)) | bits_as<Words>(is_nan(x))) & 0xFFFF0000;
}

inline void narrow_to_bfloats(const float* input, int64_t count, std::byte* output) {
  const auto put = [&](int64_t at, Floats x) ASSAY_INLINE_LAMBDA {
    store_as_int16(output + at * sizeof(int16_t), bits_as<Ints>(nearest_bfloats(x)) >> 16);
  };
  int64_t at = 0;
  for (; at + kLanes <= count; at += kLanes) put(at, load(input + at));
  for (; at < count || at % (int64_t{2} * kLanes) != 0; at += kLanes)
    put(at, at < count ? load_first(input + at, count - at) : Floats{});
}

/// A pair travels in a float's lane, where nothing but the product looks at its bits.
struct BFloatArithmetic {
  using Word = int32_t;
  using Vector = Floats;
  static constexpr bool kInIntegers = false;
  static ASSAY_INLINE Floats add_product(Floats sums, Floats input, Floats weights) {
    return add_bfloat_products(sums, input, weights);
  }
  static ASSAY_INLINE Floats result(Floats sums, const Epilogue& /*epilogue*/,
                                    int64_t /*channel*/) {
    return bits_as<Floats>(nearest_bfloats(sums));
  }
};

/// The bfloat16 product over the primitives that were included before this file.
inline constexpr BFloatKernels kBFloatTable{narrow_to_bfloats,
                                            multiply_panel<BFloatArithmetic, kTileVectors>};

}  // namespace
}  // namespace assay
