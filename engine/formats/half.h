#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "assay/tensor/tensor.h"

// Assay holds IEEE 754's float16 as float32, which loses nothing.

namespace assay {

inline float half_to_float(uint16_t half) {
  constexpr uint32_t kTopExponent = 0x7c00;
  const uint32_t sign = static_cast<uint32_t>(half & 0x8000) << 16;
  const uint32_t rest = half & 0x7fff;
  if (rest >= kTopExponent) return std::bit_cast<float>(sign | 0x7f800000 | rest << 13);
  // The exponents' biases differ by 112, and a subnormal counts steps of 2⁻²⁴.
  const float magnitude = rest >= 0x400 ? std::bit_cast<float>((rest << 13) + (112U << 23))
                                        : static_cast<float>(rest) * 0x1p-24F;
  return sign != 0 ? -magnitude : magnitude;
}

/// The nearest float16, with ties to even.
inline float round_to_half(float value) {
  constexpr float kOverflow = 65520;  // Halfway from the largest float16 to 2¹⁶.
  const float magnitude = std::abs(value);
  if (magnitude >= kOverflow) return std::copysign(std::numeric_limits<float>::infinity(), value);
  // Adding a number whose last place is float16's step here rounds to that step.
  const auto binade = std::bit_cast<float>(std::bit_cast<uint32_t>(magnitude) & 0x7f800000);
  const float shifter = std::max(binade, 0x1p-14F) * 0x1p13F;
  return std::copysign((magnitude + shifter) - shifter, value);
}

/// float32 from a uint16 tensor of float16 bit patterns.
inline Tensor widen_halves(const Tensor& bits) {
  const Tensor packed = bits.contiguous();
  Tensor floats(DType::Float32, bits.shape());
  std::ranges::transform(packed.values<uint16_t>(), floats.data<float>(), half_to_float);
  return floats;
}

}  // namespace assay
