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

std::vector<float> ChannelQuantization::steps(int64_t channels) const {
  std::vector<float> scales = factors;
  scales.resize(channels, 1);
  for (float& scale : scales) scale *= quantization.scale;
  return scales;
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

RoundingTable::RoundingTable(const std::optional<ChannelQuantization>& rounding, int64_t channels) {
  if (!rounding) return;
  steps_ = rounding->steps(channels + kMaxLanes);
  inverse_steps_ = inverse_steps(*rounding, channels + kMaxLanes);
  zero_point_ = rounding->quantization.zero_point;
}

Requantization RoundingTable::from(int64_t channel) const {
  if (steps_.empty()) return {};
  return {&steps_[channel], &inverse_steps_[channel], static_cast<float>(-zero_point_),
          static_cast<float>(kQuantizedMax - zero_point_)};
}

ResultTables::ResultTables(const LayerSource& source, const std::vector<float>& packed_scales)
    : activation_(source.options->activation),
      bias_(source.options->bias),
      sums_(source.options->rounding, source.shape.geometry.out_channels),
      residual_(source.options->residual_rounding, source.shape.geometry.out_channels),
      output_(source.options->links.output, source.shape.geometry.out_channels) {
  const ConvolutionOptions& options = *source.options;
  const size_t length = source.shape.geometry.out_channels + kMaxLanes;
  bias_.resize(length);
  if (!is_quantized(source.shape.scheme)) return;
  scales_ = options.weight_scales.empty() ? packed_scales : options.weight_scales;
  scales_.resize(length);
}

Epilogue ResultTables::epilogue(const Quantization& input, int64_t channel) const {
  return {nullptr,
          scales_.empty() ? nullptr : &scales_[channel],
          &bias_[channel],
          activation_,
          input.scale,
          input.zero_point,
          sums_.from(channel),
          residual_.from(channel),
          output_.from(channel)};
}

float inverse_scale(const Quantization& quantization) {
  // An infinite factor would turn zero into NaN.
  return std::min(1 / quantization.scale, std::numeric_limits<float>::max());
}

std::vector<float> inverse_steps(const ChannelQuantization& rounding, int64_t channels) {
  std::vector<float> steps = rounding.steps(channels);
  for (float& step : steps) step = inverse_scale({step});
  return steps;
}

QuantizedResults::~QuantizedResults() {
  if (whole_.first != nullptr && std::isnan(std::reduce(checksum_.begin(), checksum_.end())))
    *wrote_nan_ = true;
}

}  // namespace assay
