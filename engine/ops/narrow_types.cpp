#include "engine/ops/narrow_types.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

namespace assay {
namespace {

using Patterns = NarrowType::Patterns;

constexpr auto kNarrowTypes = std::to_array<NarrowType>({
    {10, "float16", 16, DType::Float32, 10, 15},
    {16, "bfloat16", 16, DType::Float32, 7, 127},
    {17, "float8e4m3fn", 8, DType::Float32, 3, 7, Patterns::OneNaN},
    {18, "float8e4m3fnuz", 8, DType::Float32, 3, 8, Patterns::UnsignedZero},
    {19, "float8e5m2", 8, DType::Float32, 2, 15},
    {20, "float8e5m2fnuz", 8, DType::Float32, 2, 16, Patterns::UnsignedZero},
    {21, "uint4", 4, DType::UInt8},
    {22, "int4", 4, DType::Int8},
    {23, "float4e2m1", 4, DType::Float32, 1, 1, Patterns::AllFinite},
    {24, "float8e8m0", 8, DType::Float32, 0, 127, Patterns::PowersOfTwo},
    {25, "uint2", 2, DType::UInt8},
    {26, "int2", 2, DType::Int8},
    {27, "float6e2m3", 6, DType::Float32, 3, 1, Patterns::AllFinite},
    {28, "float6e3m2", 6, DType::Float32, 2, 3, Patterns::AllFinite},
});

constexpr float kNarrowNaN = std::numeric_limits<float>::quiet_NaN();
constexpr float kNarrowInfinity = std::numeric_limits<float>::infinity();

template <class T>
void unpack_into(const NarrowType& type, std::string_view bytes, std::span<T> values) {
  const uint32_t mask = (1U << type.bits) - 1;
  // A table pays only where it has fewer entries than there are elements.
  std::vector<float> table(values.size() > mask ? mask + 1 : 0);
  for (uint32_t pattern = 0; pattern < table.size(); ++pattern)
    table[pattern] = type.decode(pattern);
  uint32_t waiting = 0;
  int waiting_bits = 0;
  size_t next = 0;
  for (T& value : values) {
    for (; waiting_bits < type.bits; waiting_bits += 8)
      waiting |= uint32_t{static_cast<uint8_t>(bytes[next++])} << waiting_bits;
    value = static_cast<T>(table.empty() ? type.decode(waiting & mask) : table[waiting & mask]);
    waiting >>= type.bits;
    waiting_bits -= type.bits;
  }
}

}  // namespace

float NarrowType::decode(uint32_t pattern) const {
  const uint32_t sign = 1U << (bits - 1);
  pattern &= 2 * sign - 1;
  const uint32_t rest = pattern & (sign - 1);
  if (held == DType::UInt8) return static_cast<float>(pattern);
  if (held == DType::Int8) return static_cast<float>(rest) - static_cast<float>(pattern & sign);
  if (patterns == Patterns::PowersOfTwo)
    return pattern == 2 * sign - 1 ? kNarrowNaN
                                   : std::ldexp(1.0F, static_cast<int>(pattern) - bias);
  if (patterns == Patterns::UnsignedZero && pattern == sign) return kNarrowNaN;
  if (patterns == Patterns::OneNaN && rest == sign - 1) return kNarrowNaN;

  const uint32_t exponent = rest >> mantissa_bits;
  const uint32_t one = 1U << mantissa_bits;
  const uint32_t mantissa = rest & (one - 1);
  float magnitude = std::ldexp(static_cast<float>(exponent == 0 ? mantissa : one + mantissa),
                               static_cast<int>(std::max(exponent, 1U)) - bias - mantissa_bits);
  if (patterns == Patterns::Ieee && exponent == (sign - 1) >> mantissa_bits)
    magnitude = mantissa == 0 ? kNarrowInfinity : kNarrowNaN;
  return pattern == rest ? magnitude : -magnitude;
}

float NarrowType::lowest() const {
  if (held == DType::Int8) return -highest() - 1;
  return held == DType::UInt8 || patterns == Patterns::PowersOfTwo ? decode(0) : -highest();
}

float NarrowType::highest() const {
  const uint32_t ones = (1U << bits) - 1;
  if (held != DType::Float32) return decode(held == DType::UInt8 ? ones : ones / 2);
  if (patterns == Patterns::PowersOfTwo) return decode(ones - 1);
  if (patterns == Patterns::Ieee) return decode(ones / 2 - (1U << mantissa_bits));
  return decode(ones / 2 - (patterns == Patterns::OneNaN ? 1 : 0));
}

float NarrowType::round(float value, bool saturates) const {
  if (std::isnan(value)) return patterns == Patterns::AllFinite ? 0 : value;
  double rounded = value;
  if (std::isfinite(value)) {
    const int step = std::max(std::ilogb(value), 1 - bias) - mantissa_bits;
    rounded = std::ldexp(std::nearbyint(std::ldexp(rounded, -step)), step);
  }
  if (rounded == 0 && patterns == Patterns::UnsignedZero) return 0;
  if (std::abs(rounded) <= highest()) return static_cast<float>(rounded);
  if (saturates || patterns == Patterns::AllFinite) return std::copysign(highest(), value);
  return patterns == Patterns::Ieee ? std::copysign(kNarrowInfinity, value) : kNarrowNaN;
}

Tensor NarrowType::unpack(std::string_view bytes, const Shape& shape) const {
  Tensor values(held, shape);
  const auto size = static_cast<size_t>(values.size());
  if (held == DType::Float32) unpack_into(*this, bytes, std::span(values.data<float>(), size));
  if (held == DType::Int8) unpack_into(*this, bytes, std::span(values.data<int8_t>(), size));
  if (held == DType::UInt8) unpack_into(*this, bytes, std::span(values.data<uint8_t>(), size));
  return values;
}

Tensor paired_nibbles(const Tensor& bytes) {
  const Tensor packed = bytes.contiguous();
  const int64_t length = packed.shape()[1];
  Tensor pairs(DType::UInt8, {packed.shape()[0], (length + 1) / 2});
  std::byte* pair = pairs.raw();
  for (int64_t row = 0; row < packed.shape()[0]; ++row) {
    const std::byte* line = packed.raw() + row * length;
    for (int64_t i = 0; i < length; i += 2)
      *pair++ = (line[i] & std::byte{0xF}) | (i + 1 < length ? line[i + 1] << 4 : std::byte{0});
  }
  return pairs;
}

const NarrowType* find_narrow_type(int64_t code) {
  const std::span types(kNarrowTypes);
  const auto found = std::ranges::find(types, code, &NarrowType::code);
  return found == types.end() ? nullptr : &*found;
}

}  // namespace assay
