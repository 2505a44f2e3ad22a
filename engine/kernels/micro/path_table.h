#pragma once

#include <type_traits>

#include "engine/kernels/micro/depthwise.h"
#include "engine/kernels/micro/few_columns.h"
#include "engine/kernels/micro/integer_winograd.h"
#include "engine/kernels/micro/map.h"
#include "engine/kernels/micro/narrow.h"
#include "engine/kernels/micro/pixels.h"
#include "engine/kernels/micro/pool.h"
#include "engine/kernels/micro/product.h"
#include "engine/kernels/micro/quantize.h"
#include "engine/kernels/micro/reduce.h"
#include "engine/kernels/micro/resample.h"
#include "engine/kernels/micro/small_groups.h"
#include "engine/kernels/micro/spectrum.h"
#include "engine/kernels/micro/vector_product.h"
#include "engine/kernels/micro/winograd.h"

namespace assay {
namespace {

/// For a path whose add_pair_products() keeps only 16 bits of each product.
struct WidePairArithmetic : IntegerArithmetic {
  static ASSAY_INLINE Ints add_product(Ints sums, Ints input, Ints weights) {
    const auto low = [](Ints pairs) { return ((pairs & 0xFFFF) ^ 0x8000) - 0x8000; };
    return bits_as<Ints>(bits_as<Words>(sums) + bits_as<Words>(low(input) * low(weights) +
                                                               (input >> 16) * (weights >> 16)));
  }
};

using Int16Arithmetic =
    std::conditional_t<kPairProductBits == 32, PairArithmetic, WidePairArithmetic>;

/// Every micro-kernel, over the primitives that were included before this file.
inline constexpr VectorPath kPathTable{
    .lanes = kLanes,
    .panel_columns = kTileVectors * kLanes,
    .fp32_product = {Encoding::Float, nullptr, nullptr,
                     multiply_panel<FloatArithmetic, kFusedTileVectors>, kFusedTileVectors},
    .int8_product = {Encoding::Int16, quantize<2, store_as_int16>, recode<2, store_as_int16>,
                     multiply_panel<PairArithmetic, kTileVectors>, kTileVectors},
    .wide_int8_product = {Encoding::Int16, nullptr, nullptr,
                          multiply_panel<Int16Arithmetic, kTileVectors>, kTileVectors},
    .int16_product = {.encoding = Encoding::Int16,
                      .quantize = quantize<2, store_as_int16>,
                      .recode = nullptr,
                      .multiply = multiply_panel<Chunked<Int16Arithmetic>, kTileVectors>,
                      .max_vectors = kTileVectors,
                      .skips_words = false},
    .depthwise = convolve_depthwise<FloatPixels>,
    .depthwise_quantized = convolve_depthwise<BytePixels>,
    .quantize_to_floats = quantize<4, store_as_float>,
    .multiply_columns = multiply_columns,
    .multiply_small_groups = multiply_small_groups,
    .raise_peaks = raise_peaks,
    .copy_pixels = copy_pixels,
    .finish = finish_pixels,
    .winograd_input = winograd_input,
    .winograd_output = winograd_output,
    .winograd_quantized_input = winograd_quantized_input,
    .winograd_quantized_output = winograd_quantized_output,
    .split_spectrum = split_spectrum,
    .merge_spectrum = merge_spectrum,
    .filter_spectrum = filter_spectrum,
    .pool = pool,
    .pool_quantized = pool_quantized,
    .reduce = reduce,
    .softmax = softmax,
    .normalize = normalize,
    .resample = resample,
    .multiply_vector = multiply_vector,
    .widen_panel = widen_panel,
    .multiply_narrow = multiply_narrow,
    .round_row = round_row,
    .multiply_nibbles = multiply_nibbles<kTileVectors>,
    .gather = gather,
    .apply = apply};

}  // namespace
}  // namespace assay
