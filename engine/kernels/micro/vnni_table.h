#pragma once

#include "engine/kernels/micro/depthwise.h"
#include "engine/kernels/micro/product.h"
#include "engine/kernels/micro/quantize.h"

namespace assay {
namespace {

struct QuadArithmetic : IntegerArithmetic {
  static ASSAY_INLINE Ints add_product(Ints sums, Ints input, Ints weights) {
    return add_quad_products(sums, input, weights);
  }
};

/// Quantised values, with those of up to four rows in each lane.
struct QuadPixels : QuadArithmetic {
  static constexpr int64_t kBytes = 1;

  template <int Rows>
  static ASSAY_INLINE Ints read(const PixelLine& line, uintptr_t address) {
    Words quads{};
    ASSAY_UNROLL
    for (int row = 0; row < Rows; ++row) {
      const auto* bytes = static_cast<const std::byte*>(as_pointer(address + row * line.row_bytes));
      quads |= bits_as<Words>(load_uint8(bytes)) << (8 * row);
    }
    return bits_as<Ints>(quads);
  }
};

/// The int8 product over the VNNI primitives that were included before this file.
inline constexpr ProductKernels kVnniTable{Encoding::Uint8,
                                           quantize<1, store_as_uint8>,
                                           recode<1, store_as_uint8>,
                                           multiply_panel<QuadArithmetic, kFusedTileVectors>,
                                           kFusedTileVectors,
                                           convolve_depthwise<QuadPixels>,
                                           multiply_panel<PairArithmetic, kTileVectors>,
                                           multiply_panel<Chunked<PairArithmetic>, kTileVectors>};

}  // namespace
}  // namespace assay
