#pragma once

#include <array>
#include <vector>

#include "engine/kernels/drivers/algorithm.h"

namespace assay {

/// The largest int8 product of an activation's quantised value, less its zero point, and a
/// weight's.
inline constexpr int64_t kMaxInt8Product = int64_t{kQuantizedMax} * max_quantized_weight(8);
/// The most terms in an int8 sum.
inline constexpr int64_t kMaxInt8Terms = INT32_MAX / kMaxInt8Product;

/// The most terms of one that floats hold exactly, as they do whole numbers up to 2²⁴.
inline constexpr int64_t kMaxInt8TermsInFloats = (1 << 24) / kMaxInt8Product;

/// max|w| for each output channel.
std::vector<float> channel_peaks(const Tensor& weights);

/// What an activation is multiplied by.
float inverse_scale(const Quantization& quantization);

/// The same for each of so many channels.
std::vector<float> inverse_steps(const ChannelQuantization& rounding, int64_t channels);

/// The same for a layer's input, after any multipliers.
inline float input_inverse_scale(const ConvolutionData& data) {
  return data.multipliers == nullptr ? inverse_scale(data.quantization) : 1;
}

/// What a Requantization points into.
class RoundingTable {
 public:
  RoundingTable(const std::optional<ChannelQuantization>& rounding, int64_t channels);

  Requantization from(int64_t channel) const;

 private:
  std::vector<float> steps_;
  std::vector<float> inverse_steps_;
  int32_t zero_point_ = 0;
};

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
  RoundingTable sums_;
  RoundingTable residual_;
  RoundingTable output_;
};

/// An output, which may be empty, from one of its elements on.
inline QuantizedOutput quantized_from(QuantizedOutput output, int64_t element) {
  if (output.first != nullptr) output.first += element;
  return output;
}

/// Where one task's results go if the layer writes quantised values. As it ends, it tells the layer
/// of any NaN among them.
class QuantizedResults {
 public:
  explicit QuantizedResults(const ConvolutionData& data)
      : whole_{data.quantized_output, checksum_.data()}, wrote_nan_(data.wrote_nan) {}
  QuantizedResults(const QuantizedResults&) = delete;
  QuantizedResults& operator=(const QuantizedResults&) = delete;
  ~QuantizedResults();

  /// From one of the output's elements on. It is empty if the layer writes floats.
  QuantizedOutput from(int64_t element) const { return quantized_from(whole_, element); }

 private:
  std::array<float, kMaxLanes> checksum_{};
  QuantizedOutput whole_;
  std::atomic<bool>* wrote_nan_;
};

}  // namespace assay
