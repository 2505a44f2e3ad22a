#pragma once

#include <span>

#include "assay/kernels/drivers/algorithm.h"

namespace assay {

/// The largest int8 product of an activation's level, less its zero point, and a weight's.
inline constexpr int64_t kMaxLevelProduct = int64_t{255} * max_weight_level(Scheme::Int8);
/// The most terms in an int8 sum.
inline constexpr int64_t kMaxInt8Terms = INT32_MAX / kMaxLevelProduct;

/// max|w| for each output channel.
std::vector<float> channel_peaks(const Tensor& weights);

/// Replaces one output channel's weights with their levels, and returns the scale, which is at
/// least that of `least_peak`. No levels can stand for a weight that is not finite: its scale is
/// NaN.
float quantize_filter(std::span<float> filter, Scheme scheme, float least_peak = 0);

/// What an activation is multiplied by.
float inverse_scale(const Quantization& quantization);

/// Some channels of some pixels, as floats, and where they belong in a layer's output.
struct ResultBlock {
  const float* results;
  int64_t result_stride;
  int64_t first_output;
  int64_t output_stride;
  int64_t pixels;
  int64_t channels;
};

void write_levels(const VectorPath& path, ResultBlock block, const Quantization& quantization,
                  const ConvolutionData& data);

}  // namespace assay
