#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "assay/schemes/definition.h"
#include "assay/tensor/tensor.h"

// Assay holds IEEE 754's float16, and bfloat16, as float32, which loses nothing.

namespace assay {

inline constexpr float kLargestHalf = 65504;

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

/// The bits of the nearest float16, for a value that is finite there.
inline uint16_t half_bits(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const float magnitude = std::abs(value);
  const auto binade = std::bit_cast<float>(bits & 0x7f800000);
  // The sum's low bits count float16's steps, and go on into the exponent where they carry.
  const float shifter = std::max(binade, 0x1p-14F) * 0x1p13F;
  const auto shifter_bits = std::bit_cast<uint32_t>(shifter);
  const uint32_t steps = std::bit_cast<uint32_t>(magnitude + shifter) - shifter_bits;
  return static_cast<uint16_t>((bits >> 16 & 0x8000) |
                               ((shifter_bits >> 13) - (126U << 10) + steps));
}

/// The bits of the nearest bfloat16, with ties to even, for any value but NaN.
inline uint16_t bfloat_bits(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return static_cast<uint16_t>((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

inline float round_to_bfloat(float value) {
  return std::isnan(value) ? value : std::bit_cast<float>(uint32_t{bfloat_bits(value)} << 16);
}

/// Rounds to the 16-bit float of that kind. `rounded` may be `values`.
inline void round_to_16_bits(Element element, const float* values, int64_t count, float* rounded) {
  if (element == Element::BFloat) {
    for (int64_t i = 0; i < count; ++i) rounded[i] = round_to_bfloat(values[i]);
  } else {
    for (int64_t i = 0; i < count; ++i) rounded[i] = round_to_half(values[i]);
  }
}

inline Tensor rounded_to_16_bits(Element element, const Tensor& floats) {
  Tensor rounded = floats.clone();
  round_to_16_bits(element, rounded.data<float>(), rounded.size(), rounded.data<float>());
  return rounded;
}

/// The uint16 bit patterns of finite float32 values, as the 16-bit float of that kind.
inline Tensor narrowed_to_16_bits(Element element, const Tensor& floats) {
  const Tensor packed = floats.contiguous();
  const std::span<const float> values = packed.values<float>();
  Tensor bits(DType::UInt16, floats.shape());
  auto* narrow = bits.data<uint16_t>();
  if (element == Element::BFloat) {
    for (size_t i = 0; i < values.size(); ++i) narrow[i] = bfloat_bits(values[i]);
  } else {
    for (size_t i = 0; i < values.size(); ++i) narrow[i] = half_bits(values[i]);
  }
  return bits;
}

/// float32 from a uint16 tensor of float16 bit patterns.
inline Tensor widen_halves(const Tensor& bits) {
  const Tensor packed = bits.contiguous();
  Tensor floats(DType::Float32, bits.shape());
  std::ranges::transform(packed.values<uint16_t>(), floats.data<float>(), half_to_float);
  return floats;
}

}  // namespace assay
