#pragma once

#include <cstdint>
#include <optional>

#include "assay/schemes/scheme.h"

namespace assay {

/// The highest level of an 8-bit activation.
inline constexpr int32_t kTopLevel = 255;

/// int16 activations are symmetric: this is their only zero point.
inline constexpr int32_t kInt16ZeroPoint = 32768;

/// Maps an activation x to the level clamp(round(x * (1 / scale)) + zero_point, 0, 255), with
/// ties to even. Level q stands for (q − zero_point) * scale. In int16 the top level is 65535.
struct Quantization {
  float scale = 1;
  int32_t zero_point = 0;

  /// Spreads the 256 levels over a range, widened to hold 0, as DynamicQuantizeLinear does.
  static Quantization spanning(float low, float high);

  bool operator==(const Quantization&) const = default;
};

/// Which of an int8 layer's ends are in levels, one byte each, in place of floats.
struct LevelLinks {
  bool reads_levels = false;
  std::optional<Quantization> output{};
};

/// The size of a buffer of levels. They are followed by room for a last vector to be read, and by a
/// byte that is set if any of them stands for a NaN.
constexpr int64_t level_bytes(int64_t levels) { return levels + 16; }

}  // namespace assay
