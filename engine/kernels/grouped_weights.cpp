#include "assay/kernels/grouped_weights.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "assay/core/aligned_buffer.h"

namespace assay {

int GroupedWeights::zero_point(int64_t row, int64_t group) const {
  return zero_points ? std::to_integer<int>(zero_points->raw()[row * groups() + group])
                     : 1 << (bits - 1);
}

bool GroupedWeights::is_intact() const {
  if ((bits != 4 && bits != 8) || packed.dtype() != DType::UInt8 || packed.rank() != 3)
    return false;
  const int64_t size = group_size();
  if (size < kLeastGroupSize || size > kMostGroupSize ||
      !std::has_single_bit(static_cast<uint64_t>(size)) || depth < 1 || depth > groups() * size ||
      groups() != ceil_div(depth, size) ||
      scales.layout() != Layout(DType::Float32, {rows(), groups()}) ||
      !std::ranges::all_of(scales.values<float>(), [](float x) { return std::isfinite(x); }))
    return false;
  return !zero_points || (zero_points->layout() == Layout(DType::UInt8, scales.shape()) &&
                          std::ranges::all_of(zero_points->values<uint8_t>(),
                                              [this](int zero) { return zero < 1 << bits; }));
}

void GroupedWeights::widen_row(int64_t row, float* floats) const {
  const int64_t size = group_size();
  const int64_t group_bytes = packed.shape()[2];
  const uint8_t* bytes = packed.data<uint8_t>() + row * groups() * group_bytes;
  const float* scale = scales.data<float>() + row * groups();
  std::array<uint8_t, kMostGroupSize> unpacked{};
  for (int64_t group = 0; group < groups(); ++group, bytes += group_bytes) {
    for (int64_t i = 0; i < group_bytes && bits == 4; ++i) {
      unpacked[2 * i] = bytes[i] & 0xF;
      unpacked[2 * i + 1] = bytes[i] >> 4;
    }
    const uint8_t* integers = bits == 4 ? unpacked.data() : bytes;
    const int zero = zero_point(row, group);
    const float step = scale[group];
    const int64_t count = std::min(size, depth - group * size);
    for (int64_t i = 0; i < count; ++i) *floats++ = static_cast<float>(integers[i] - zero) * step;
  }
}

Tensor GroupedWeights::widened() const {
  Tensor matrix(DType::Float32, {rows(), depth});
  for (int64_t row = 0; row < rows(); ++row) widen_row(row, matrix.data<float>() + row * depth);
  return matrix;
}

bool GroupedWeights::operator==(const GroupedWeights& other) const {
  const auto same = [](const Tensor& a, const Tensor& b) {
    return a.layout() == b.layout() && a.bytes() == b.bytes();
  };
  return bits == other.bits && depth == other.depth && same(packed, other.packed) &&
         same(scales, other.scales) &&
         same(zero_points.value_or(Tensor()), other.zero_points.value_or(Tensor()));
}

void round_in_groups(const float* input, int64_t rows, int64_t depth, int64_t group_size,
                     float* rounded) {
  constexpr float kTop = 127;
  constexpr float kShift = 12582912.0F;  // Adding it rounds to a whole number, with ties to even.
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t first = 0; first < depth; first += group_size) {
      const int64_t count = std::min(group_size, depth - first);
      // Magnitudes are in the order of their bits, with NaN on top, and integers vectorise.
      int32_t top_bits = 0;
      for (int64_t i = 0; i < count; ++i)
        top_bits = std::max(top_bits, std::bit_cast<int32_t>(input[i]) & INT32_MAX);
      const float step = std::bit_cast<float>(top_bits) / kTop;
      const float inverse = std::isnormal(step) ? 1 / step : 0;
      for (int64_t i = 0; i < count; ++i)
        rounded[i] = (input[i] * inverse + kShift - kShift) * step;
      input += count;
      rounded += count;
    }
  }
}

}  // namespace assay
