#pragma once

#include <cstdint>

#include "assay/core/enum_names.h"

namespace assay {

/// The arithmetic of one Conv, MatMul or Gemm.
enum class Scheme { Fp32, Int8 };

inline constexpr EnumNames<Scheme, 2> kSchemeNames{
    "scheme", {{{Scheme::Fp32, "fp32"}, {Scheme::Int8, "int8"}}}};

/// The width of a scheme's weights, and of its activations.
constexpr int scheme_bits(Scheme scheme) { return scheme == Scheme::Int8 ? 8 : 32; }

/// Maps an activation x to the level clamp(round(x * (1 / scale)) + zero_point, 0, 255), with
/// ties to even. Level q stands for (q − zero_point) * scale.
struct Quantization {
  float scale = 1;
  int32_t zero_point = 0;

  bool operator==(const Quantization&) const = default;
};

}  // namespace assay
