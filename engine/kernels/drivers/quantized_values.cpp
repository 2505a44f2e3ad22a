#include "engine/kernels/drivers/quantized_values.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "assay/kernels/quantization.h"
#include "engine/kernels/nearest_integer.h"

namespace assay {

Quantization Quantization::spanning(float low, float high) {
  low = std::min(low, 0.0F);
  high = std::max(high, 0.0F);
  const auto scale = static_cast<float>((static_cast<double>(high) - low) / kQuantizedMax);
  if (!std::isfinite(scale)) return {scale, 0};
  // Kernels multiply by 1 / scale. A range too narrow for that is as good as all zeros.
  if (!std::isnormal(scale)) return {};
  return {scale, std::min(static_cast<int32_t>(std::rint(-low / scale)), kQuantizedMax)};
}

std::vector<float> channel_peaks(const Tensor& weights) {
  std::vector<float> peaks(weights.shape()[0]);
  for (int64_t channel = 0; channel < std::ssize(peaks); ++channel) {
    for (const float weight : weights.row(channel).to_vector<float>()) {
      peaks[channel] = std::max(peaks[channel], std::abs(weight));
    }
  }
  return peaks;
}

float LayerSource::quantize_filter(std::span<float> filter, int64_t channel) const {
  if (!options->weight_scales.empty()) return 1;
  const auto top = static_cast<float>(max_quantized_weight(shape.scheme));
  // Magnitudes are in the order of their bits, with NaN on top, and integers vectorise.
  auto bits = std::bit_cast<int32_t>(weight_peaks.empty() ? 0 : weight_peaks[channel]);
  for (const float weight : filter)
    bits = std::max(bits, std::bit_cast<int32_t>(weight) & INT32_MAX);
  const auto largest = std::bit_cast<float>(bits);
  // No quantised values can stand for a weight that is not finite.
  const float scale =
      std::isfinite(largest) ? largest / top : std::numeric_limits<float>::quiet_NaN();
  if (!(scale > 0)) {
    std::ranges::fill(filter, 0);
    return scale;
  }
  for (float& weight : filter) weight = nearest_integer(weight / scale, -top, top);
  return scale;
}

ResultTables::ResultTables(const LayerSource& source, const std::vector<float>& packed_scales)
    : activation_(source.options->activation), bias_(source.options->bias) {
  const ConvolutionOptions& options = *source.options;
  const size_t length = source.shape.geometry.out_channels + kMaxLanes;
  bias_.resize(length);
  if (!is_quantized(source.shape.scheme)) return;
  scales_ = options.weight_scales.empty() ? packed_scales : options.weight_scales;
  scales_.resize(length);
  if (!options.rounding) return;
  result_zero_point_ = options.rounding->quantization.zero_point;
  steps_ = options.rounding->factors;
  steps_.resize(length, 1);
  for (float& step : steps_) {
    step *= options.rounding->quantization.scale;
    inverse_steps_.push_back(inverse_scale({step}));
  }
}

Epilogue ResultTables::epilogue(const Quantization& input, int64_t channel) const {
  const auto from = [channel](const std::vector<float>& table) {
    return table.empty() ? nullptr : table.data() + channel;
  };
  return {nullptr,
          from(scales_),
          from(bias_),
          activation_,
          input.scale,
          input.zero_point,
          {from(steps_), from(inverse_steps_), static_cast<float>(-result_zero_point_),
           static_cast<float>(kQuantizedMax - result_zero_point_)}};
}

float inverse_scale(const Quantization& quantization) {
  // An infinite factor would turn zero into NaN.
  return std::min(1 / quantization.scale, std::numeric_limits<float>::max());
}

QuantizedResults::QuantizedResults(const ConvolutionData& data,
                                   const std::optional<Quantization>& quantization)
    : wrote_nan_(data.wrote_nan) {
  if (!quantization) return;
  whole_ = {data.quantized_output, inverse_scale(*quantization), quantization->zero_point,
            checksum_.data()};
}

QuantizedResults::~QuantizedResults() {
  if (whole_.first != nullptr && std::isnan(std::reduce(checksum_.begin(), checksum_.end())))
    *wrote_nan_ = true;
}

}  // namespace assay
