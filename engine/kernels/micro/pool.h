#pragma once

#include "engine/kernels/drivers/vector_path.h"
#include "engine/kernels/micro/reduce.h"
#include "engine/kernels/micro/taps.h"

namespace assay {
namespace {

/// Vectors of channels that share one walk over a window.
inline constexpr int kPoolVectors = 4;

/// What an average divides by, along one axis.
ASSAY_INLINE int64_t counted_taps(PoolingKind kind, const WindowAxis& axis, int64_t output,
                                  const Taps& inside) {
  if (kind != PoolingKind::AverageWithPadding) return inside.count;
  return taps_before(axis, output * axis.stride - axis.pad_begin, axis.input + axis.pad_end);
}

/// Pools `count` channels, from `channel` on, along output row `y`.
template <class Combine, int Vectors = kPoolVectors>
void pool_row(PoolingKind kind, const SlidingTask& task, int64_t y, int64_t channel,
              int64_t count) {
  constexpr int kLast = Vectors - 1;
  if constexpr (Vectors > 1) {
    if (count <= kLast * kLanes) return pool_row<Combine, kLast>(kind, task, y, channel, count);
  }
  const WindowAxis width = task.window.width;
  const int64_t channels = task.channels;
  const Taps rows = taps_inside(task.window.height, y);
  const int64_t counted_rows = counted_taps(kind, task.window.height, y, rows);
  const int64_t row_step = task.window.height.dilation * width.input * channels;
  const int64_t last_lanes = count - kLast * kLanes;
  const LaneMask mask = first_lanes(last_lanes);
  const float* input = reinterpret_cast<const float*>(task.input) + channel;
  float* output = task.output + y * width.output * channels + channel;
  const int64_t column_step = width.dilation * channels;
  const auto take = [mask](const float* pixel, Floats(&totals)[Vectors]) ASSAY_INLINE_LAMBDA {
    ASSAY_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const float* source = pixel + v * kLanes;
      totals[v] = Combine{}(totals[v], v == kLast ? load_masked(source, mask) : load(source));
    }
  };
  for (int64_t x = 0; x < width.output; ++x) {
    const Taps columns = taps_inside(width, x);
    Floats totals[Vectors];
    ASSAY_UNROLL
    for (Floats& total : totals) total = splat(Combine::kNeutral);
    const float* corner = input + (rows.position * width.input + columns.position) * channels;
    // Loops of two or three iterations cost more than the work in them.
    if (rows.count == 2 && columns.count == 2) {
      ASSAY_UNROLL
      for (int tap = 0; tap < 4; ++tap)
        take(corner + tap / 2 * row_step + tap % 2 * column_step, totals);
    } else if (columns.count == 3) {
      for (int64_t row = 0; row < rows.count; ++row) {
        ASSAY_UNROLL
        for (int column = 0; column < 3; ++column)
          take(corner + row * row_step + column * column_step, totals);
      }
    } else {
      for (int64_t row = 0; row < rows.count; ++row) {
        for (int64_t column = 0; column < columns.count; ++column) {
          take(corner + row * row_step + column * column_step, totals);
        }
      }
    }
    if (kind >= PoolingKind::Average) {
      const int64_t counted = counted_rows * counted_taps(kind, width, x, columns);
      const float share = counted > 0 ? 1.0F / static_cast<float>(counted) : 0.0F;
      ASSAY_UNROLL
      for (Floats& total : totals) total *= share;
    }
    ASSAY_UNROLL
    for (int v = 0; v < kLast; ++v) store(output + x * channels + v * kLanes, totals[v]);
    store_first(output + x * channels + kLast * kLanes, totals[kLast], last_lanes);
  }
}

inline void pool(PoolingKind kind, const SlidingTask& task) {
  const auto row = kind == PoolingKind::Max ? pool_row<Maximizing> : pool_row<Summing>;
  constexpr int64_t kChannels = kPoolVectors * kLanes;
  for (int64_t y = 0; y < task.window.height.output; ++y) {
    for (int64_t channel = 0; channel < task.channels; channel += kChannels) {
      row(kind, task, y, channel, at_most(task.channels - channel, kChannels));
    }
  }
}

/// Pools output row `y` from `channel` on, `Count` channels at a time and then fewer.
template <int Count>
void pool_quantized_row(const SlidingTask& task, int64_t y, int64_t channel) {
  const WindowAxis width = task.window.width;
  const int64_t channels = task.channels;
  const Taps rows = taps_inside(task.window.height, y);
  const int64_t row_step = task.window.height.dilation * width.input * channels;
  const auto* input = reinterpret_cast<const uint8_t*>(task.input);
  std::byte* output = task.quantized.first + y * width.output * channels;
  for (; channel + Count <= channels; channel += Count) {
    for (int64_t x = 0; x < width.output; ++x) {
      const Taps columns = taps_inside(width, x);
      const int64_t corner = (rows.position * width.input + columns.position) * channels + channel;
      uint8_t largest[Count]{};
      for (int64_t row = 0; row < rows.count; ++row) {
        for (int64_t column = 0; column < columns.count; ++column) {
          const uint8_t* pixel =
              input + corner + row * row_step + column * width.dilation * channels;
          // Rolled up, it becomes one vector instruction.
#pragma GCC unroll 1
          for (int i = 0; i < Count; ++i)
            largest[i] = pixel[i] > largest[i] ? pixel[i] : largest[i];
        }
      }
      __builtin_memcpy(output + x * channels + channel, largest, Count);
    }
  }
  if constexpr (Count > 1) pool_quantized_row<Count / 2>(task, y, channel);
}

inline void pool_quantized(const SlidingTask& task) {
  for (int64_t y = 0; y < task.window.height.output; ++y)
    pool_quantized_row<sizeof(Ints)>(task, y, 0);
}

}  // namespace
}  // namespace assay
