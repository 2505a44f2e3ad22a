#include "assay/kernels/drivers/levels.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace assay {

float quantize_filter(std::span<float> filter, float least_peak) {
  constexpr float kMaxLevel = 127;
  float largest = least_peak;
  bool finite = true;
  for (const float weight : filter) {
    largest = std::max(largest, std::abs(weight));
    finite &= std::isfinite(weight);
  }
  const float scale = finite ? largest / kMaxLevel : std::numeric_limits<float>::quiet_NaN();
  for (float& weight : filter) {
    weight = scale > 0 ? std::rint(std::clamp(weight / scale, -kMaxLevel, kMaxLevel)) : 0;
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
