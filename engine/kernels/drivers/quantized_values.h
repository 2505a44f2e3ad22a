#pragma once

#include <vector>

#include "engine/kernels/drivers/algorithm.h"

namespace assay {

/// The largest int8 product of an activation's quantised value, less its zero point, and a
/// weight's.
inline constexpr int64_t kMaxInt8Product = int64_t{kQuantizedMax} * max_quantized_weight(8);
/// The most terms in an int8 sum.
inline constexpr int64_t kMaxInt8Terms = INT32_MAX / kMaxInt8Product;

/// max|w| for each output channel.
std::vector<float> channel_peaks(const Tensor& weights);

/// What a layer's results are scaled and rounded with.
class ResultTables {
 public:
  /// `packed_scales` count in an integer layer whose options have no `weight_scales`.
  ResultTables(const LayerSource& source, const std::vector<float>& packed_scales);

  /// With kMaxLanes spare elements.
  const float* bias() const { return bias_.data(); }
  const Activation& activation() const { return activation_; }
  /// Points into this object, from `channel` on. It has no `start`.
  Epilogue epilogue(const Quantization& input, int64_t channel = 0) const;

 private:
  Activation activation_;
  std::vector<float> bias_;
  std::vector<float> scales_;
  std::vector<float> steps_;
  std::vector<float> inverse_steps_;
  int32_t result_zero_point_ = 0;
};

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

void write_quantized(const VectorPath& path, ResultBlock block, const Quantization& quantization,
                     const ConvolutionData& data);

}  // namespace assay
