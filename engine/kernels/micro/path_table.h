#pragma once

#include "assay/kernels/micro/depthwise.h"
#include "assay/kernels/micro/few_columns.h"
#include "assay/kernels/micro/map.h"
#include "assay/kernels/micro/pixels.h"
#include "assay/kernels/micro/pool.h"
#include "assay/kernels/micro/product.h"
#include "assay/kernels/micro/quantize.h"
#include "assay/kernels/micro/reduce.h"
#include "assay/kernels/micro/small_groups.h"
#include "assay/kernels/micro/softmax.h"
#include "assay/kernels/micro/spectrum.h"
#include "assay/kernels/micro/winograd.h"

namespace assay {
namespace {

struct PairArithmetic : IntegerArithmetic {
  static ASSAY_INLINE Ints add_product(Ints sums, Ints input, Ints weights) {
    return add_pair_products(sums, input, weights);
  }
};

/// Every micro-kernel, over the primitives that were included before this file.
inline constexpr VectorPath kPathTable{
    .lanes = kLanes,
    .panel_columns = kTileVectors * kLanes,
    .fp32_product = {Encoding::Float, nullptr, multiply_panel<FloatArithmetic, kFusedTileVectors>,
                     kFusedTileVectors},
    .int8_product = {Encoding::Int16, quantize<2, store_as_int16>,
                     multiply_panel<PairArithmetic, kTileVectors>, kTileVectors},
    .fp32_depthwise = {Encoding::Float, nullptr, convolve_depthwise<FloatArithmetic>},
    .int8_depthwise = {Encoding::Int32, quantize<4, store_as_int32>,
                       convolve_depthwise<PairArithmetic>},
    .multiply_columns = multiply_columns,
    .multiply_small_groups = multiply_small_groups,
    .copy_pixels = copy_pixels,
    .finish = finish_pixels,
    .winograd_input = winograd_input,
    .winograd_output = winograd_output,
    .split_spectrum = split_spectrum,
    .merge_spectrum = merge_spectrum,
    .filter_spectrum = filter_spectrum,
    .pool = pool,
    .reduce = reduce,
    .softmax = softmax,
    .gather = gather,
    .apply = apply};

}  // namespace
}  // namespace assay
