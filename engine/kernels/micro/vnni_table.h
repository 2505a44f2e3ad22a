#pragma once

#include "engine/kernels/micro/product.h"
#include "engine/kernels/micro/quantize.h"

namespace assay {
namespace {

struct QuadArithmetic : IntegerArithmetic {
  static ASSAY_INLINE Ints add_product(Ints sums, Ints input, Ints weights) {
    return add_quad_products(sums, input, weights);
  }
};

/// The int8 product over the VNNI primitives that were included before this file.
inline constexpr ProductKernels kVnniTable{
    Encoding::Uint8, quantize<1, store_as_uint8>, recode<1, store_as_uint8>,
    multiply_panel<QuadArithmetic, kFusedTileVectors>, kFusedTileVectors};

}  // namespace
}  // namespace assay
