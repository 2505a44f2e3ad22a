#pragma once

#include "engine/kernels/micro/winograd.h"

// Winograd's transforms for 3×3 layers in int8, which are exact. The input's grows a value at most
// a hundredfold, and so fits in 16 bits. The products and the output's wrap around in 32 bits,
// which does no harm as long as the result itself fits.

namespace assay {
namespace {

using Shorts = int16_t __attribute__((vector_size(sizeof(Ints))));

ASSAY_INLINE Shorts widened_bytes(const std::byte* source) {
  using Bytes = uint8_t __attribute__((vector_size(sizeof(Shorts) / 2)));
  return __builtin_convertvector(load<Bytes>(source), Shorts);
}

ASSAY_INLINE void evaluate_integers(const Shorts (&in)[4], Shorts (&out)[4]) {
  out[0] = in[2] - in[0];
  out[1] = in[2] + in[1];
  out[2] = in[2] - in[1];
  out[3] = in[3] - in[1];
}

ASSAY_INLINE void evaluate_integers(const Shorts (&in)[6], Shorts (&out)[6]) {
  const Shorts even = in[4] - in[2];
  const Shorts odd = in[3] - in[1];
  const Shorts even_at_one = in[4] - in[2] * 4;
  const Shorts odd_at_one = in[3] - in[1] * 4;
  out[0] = even + (in[0] - in[2]) * 4;
  out[1] = even_at_one + odd_at_one;
  out[2] = even_at_one - odd_at_one;
  out[3] = even + odd * 2;
  out[4] = even - odd * 2;
  out[5] = in[5] - in[3] - odd * 4;
}

ASSAY_INLINE void interpolate_integers(const Words (&in)[4], Words (&out)[2]) {
  out[0] = in[0] + in[1] + in[2];
  out[1] = in[1] - in[2] + in[3];
}

/// The weights at infinity are only a quarter of what they should be, so that they fit in 16 bits.
ASSAY_INLINE void interpolate_integers(const Words (&in)[6], Words (&out)[4]) {
  const Words sums[] = {in[1] + in[2], in[3] + in[4]};
  const Words differences[] = {in[1] - in[2], in[3] - in[4]};
  out[0] = in[0] + sums[0] + sums[1];
  out[1] = differences[0] + differences[1] * 2;
  out[2] = sums[0] + sums[1] * 4;
  out[3] = differences[0] + differences[1] * 8 + in[5] * 4;
}

/// Takes out the factor that made the weights whole numbers.
template <int Side>
ASSAY_INLINE Ints unscaled(Words multiple) {
  if constexpr (Side == 4) return bits_as<Ints>(multiple) >> 2;
  // It is 9 × 64. Modulo 2³², multiplying by this divides by 9.
  constexpr uint32_t kNinth = 0x38E38E39;
  return bits_as<Ints>(multiple * kNinth) >> 6;
}

/// Two vectors of channels of each pixel, as quantised value − zero point.
template <int Count>
ASSAY_INLINE void read_tile(const WinogradQuantizedTask& task, int64_t channel,
                            Quantizer& quantizer, Shorts (&tile)[Count]) {
  const void* const* pixels = task.tile.pixels;
  const int64_t end = at_most(channel + 2 * kLanes, task.tile.channels);
  if (task.reads_quantized && end == channel + 2 * kLanes) {
    const Shorts zero_point = static_cast<int16_t>(task.zero_point) - Shorts{};
    for (int i = 0; i < Count; ++i)
      tile[i] = widened_bytes(static_cast<const std::byte*>(pixels[i]) + channel) - zero_point;
    return;
  }
  if (end <= channel + kLanes) __builtin_memset(tile, 0, sizeof tile);
  for (int64_t first = channel; first < end; first += kLanes) {
    const auto write = [&](int i, Ints integers) ASSAY_INLINE_LAMBDA {
      store_as_int16(reinterpret_cast<std::byte*>(tile + i) + 2 * (first - channel), integers);
    };
    if (task.reads_quantized) {
      for (int i = 0; i < Count; ++i)
        write(i, load_uint8(static_cast<const std::byte*>(pixels[i]) + first) - task.zero_point);
      continue;
    }
    const LaneMask mask = first_lanes(at_most(end - first, kLanes));
    const Floats factor =
        task.multipliers == nullptr ? splat(1.0F) : load(task.multipliers + first);
    for (int i = 0; i < Count; ++i) {
      const Floats x = load_masked(static_cast<const float*>(pixels[i]) + first, mask) * factor;
      write(i, bits_as<Ints>(quantizer.shifted_integer(x)) - kRoundingShiftBits);
    }
  }
}

template <int Side>
bool evaluate_quantized(const WinogradQuantizedTask& shared) {
  const WinogradQuantizedTask task = shared;  // The stores cannot alias a copy.
  Quantizer quantizer(task.inverse_scale, task.zero_point);
  for (int64_t channel = 0; channel < task.tile.channels; channel += 2 * kLanes) {
    Shorts tile[Side * Side];
    read_tile(task, channel, quantizer, tile);
    evaluate_square<Shorts, Side>(
        [&](int y, auto& line) ASSAY_INLINE_LAMBDA {
          ASSAY_UNROLL
          for (int x = 0; x < Side; ++x) line[x] = tile[y * Side + x];
        },
        [](const auto& in, auto& out) ASSAY_INLINE_LAMBDA { evaluate_integers(in, out); },
        task.tile.output + channel / 2, task.tile.position_stride);
  }
  return quantizer.met_nan();
}

template <int Side>
void interpolate_quantized(const WinogradOutputTask& shared) {
  constexpr int kOutputs = Side - 2;
  const WinogradOutputTask task = shared;  // The stores cannot alias a copy.
  for (int64_t channel = 0; channel < task.channels; channel += kLanes) {
    interpolate_square<Words, Side, kOutputs>(
        task, channel,
        [](const auto& in, auto& out) ASSAY_INLINE_LAMBDA { interpolate_integers(in, out); },
        [&](int64_t y, const auto& sums) ASSAY_INLINE_LAMBDA {
          Floats results[kOutputs];
          ASSAY_UNROLL
          for (int x = 0; x < kOutputs; ++x)
            results[x] = IntegerArithmetic::result(unscaled<Side>(sums[x]), task.epilogue, channel);
          requantize<1>(task.epilogue.requantization, channel, results);
          finish_line<true>(task, results, y, channel);
        });
  }
}

inline bool winograd_quantized_input(const WinogradQuantizedTask& task) {
  return task.tile.side == 4 ? evaluate_quantized<4>(task) : evaluate_quantized<6>(task);
}

inline void winograd_quantized_output(const WinogradOutputTask& task) {
  task.side == 4 ? interpolate_quantized<4>(task) : interpolate_quantized<6>(task);
}

}  // namespace
}  // namespace assay
