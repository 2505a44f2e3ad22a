#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "assay/schemes/scheme.h"

namespace assay {

/// The largest quantised value of an 8-bit activation.
inline constexpr int32_t kQuantizedMax = 255;

/// int16 activations are symmetric: this is their only zero point.
inline constexpr int32_t kInt16ZeroPoint = 32768;

/// Maps an activation x to q = clamp(round(x * (1 / scale)) + zero_point, 0, 255), with
/// ties to even. q stands for (q − zero_point) * scale. In int16 the largest q is 65535.
struct Quantization {
  float scale = 1;
  int32_t zero_point = 0;

  /// Spreads the 256 values over a range, widened to hold 0, as DynamicQuantizeLinear does.
  static Quantization spanning(float low, float high);

  bool operator==(const Quantization&) const = default;
};

/// The same for a tensor that may be equalised: each channel's scale is multiplied by its factor.
struct ChannelQuantization {
  Quantization quantization{};
  std::vector<float> factors{};  ///< Empty for none.

  /// The scale of each of so many channels. Those without a factor have the plain one.
  std::vector<float> steps(int64_t channels) const;

  bool operator==(const ChannelQuantization&) const = default;
};

/// Which of an int8 layer's ends are quantised, one byte each, in place of floats.
struct QuantizedLinks {
  bool reads_quantized = false;
  std::optional<ChannelQuantization> output{};
  bool adds_quantized = false;  ///< Its residual, which it must then round.
};

/// The size of a buffer of quantised values. They are followed by room for a last vector to be
/// read, and by a byte that is set if any of them stands for a NaN.
constexpr int64_t quantized_bytes(int64_t count) { return count + 16; }

}  // namespace assay
