#include "assay/kernels/drivers/levels.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace assay {

std::vector<float> channel_peaks(const Tensor& weights) {
  std::vector<float> peaks(weights.shape()[0]);
  for (int64_t channel = 0; channel < std::ssize(peaks); ++channel) {
    for (const float weight : weights.row(channel).to_vector<float>()) {
      peaks[channel] = std::max(peaks[channel], std::abs(weight));
    }
  }
  return peaks;
}

float quantize_filter(std::span<float> filter, Scheme scheme, float least_peak) {
  const auto top = static_cast<float>(max_weight_level(scheme));
  float largest = least_peak;
  bool finite = true;
  for (const float weight : filter) {
    largest = std::max(largest, std::abs(weight));
    finite &= std::isfinite(weight);
  }
  const float scale = finite ? largest / top : std::numeric_limits<float>::quiet_NaN();
  for (float& weight : filter) {
    weight = scale > 0 ? std::rint(std::clamp(weight / scale, -top, top)) : 0;
  }
  return scale;
}

float inverse_scale(const Quantization& quantization) {
  // An infinite factor would turn zero into NaN.
  return std::min(1 / quantization.scale, std::numeric_limits<float>::max());
}

void write_levels(const VectorPath& path, ResultBlock block, const Quantization& quantization,
                  const ConvolutionData& data) {
  if (block.result_stride == block.channels && block.output_stride == block.channels) {
    block.channels *= std::exchange(block.pixels, 1);
  }
  if (path.write_levels({block.results, block.result_stride,
                         data.output_levels + block.first_output, block.output_stride, block.pixels,
                         block.channels, inverse_scale(quantization), quantization.zero_point})) {
    *data.wrote_nan = true;
  }
}

}  // namespace assay
