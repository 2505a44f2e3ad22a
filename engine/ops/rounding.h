#pragma once

// QuantizeLinear and then DequantizeLinear, as one node that stays in floats, and so fuses with its
// neighbours. It is a DequantizeLinear with attributes that no file can give.

#include <optional>

#include "assay/graph/graph.h"

namespace assay {

/// To the nearest whole number of steps, from `least` to `most`.
struct Rounding {
  float scale = 1;
  int64_t least = 0;
  int64_t most = 0;

  /// Empty unless it has 8 bits.
  std::optional<Quantization> in_bytes() const {
    if (most - least != kQuantizedMax) return std::nullopt;
    return Quantization{scale, static_cast<int32_t>(-least)};
  }

  auto operator<=>(const Rounding&) const = default;
};

inline void make_rounding(Node& node, ValueId floats, const Rounding& rounding) {
  node.op = "DequantizeLinear";
  node.inputs = {floats};
  node.attributes = {{{"step", rounding.scale}, {"steps", Ints{rounding.least, rounding.most}}}};
}

/// Empty for any other node.
inline std::optional<Rounding> rounding_of(const Node& node) {
  if (!node.is_quantized_by_file || !node.attributes.entries.contains("steps")) return std::nullopt;
  const auto steps = node.attributes.require<Ints>("steps");
  return Rounding{node.attributes.require<float>("step"), steps[0], steps[1]};
}

}  // namespace assay
