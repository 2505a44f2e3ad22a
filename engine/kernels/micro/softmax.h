#pragma once

#include "engine/kernels/micro/elementary.h"
#include "engine/kernels/micro/reduce.h"

namespace assay {
namespace {

/// Writes exp(x − peak) for `count` vectors of `lanes` that lie `stride` floats apart, and returns
/// their sum.
ASSAY_INLINE Floats write_exponentials(const float* input, int64_t count, int64_t stride,
                                       int64_t lanes, Floats peak, float* output) {
  const LaneMask mask = first_lanes(lanes);
  Floats total{};
  for (int64_t first = 0; first < count; first += kReductionChunk) {
    Floats chunk{};
    for (int64_t i = first; i < at_most(first + kReductionChunk, count); ++i) {
      const Floats value = exponential(load_masked(input + i * stride, mask) - peak);
      store_first(output + i * stride, value, lanes);
      chunk += value;
    }
    total += chunk;
  }
  return total;
}

inline void softmax_row(const float* input, int64_t length, float* output) {
  const Floats peak = splat(reduce_row<Maximizing>(input, length));
  const int64_t whole = (length - 1) / kLanes * kLanes;
  const Floats last =
      exponential(load_first_or(input + whole, length - whole, splat(-kInfinity)) - peak);
  const Floats sums = write_exponentials(input, whole / kLanes, kLanes, kLanes, peak, output);
  const float share = 1.0F / fold_lanes(sums + last, Summing{});
  for (int64_t i = 0; i < whole; i += kLanes) store(output + i, load(output + i) * share);
  store_first(output + whole, last * share, length - whole);
}

inline void softmax_columns(const float* input, int64_t length, int64_t stride, int64_t columns,
                            float* output) {
  for (int64_t column = 0; column < columns; column += kLanes) {
    const int64_t lanes = at_most(columns - column, kLanes);
    const LaneMask mask = first_lanes(lanes);
    const Floats peak = combine_vectors<Maximizing>(input + column, length, stride, mask);
    const Floats share =
        1.0F / write_exponentials(input + column, length, stride, lanes, peak, output + column);
    for (int64_t i = 0; i < length; ++i) {
      float* values = output + i * stride + column;
      store_first(values, load_masked(values, mask) * share, lanes);
    }
  }
}

inline void softmax(const AxisTask& task) {
  const auto [outer, length, inner] = task.split;
  if (inner > 1) {
    for (int64_t slab = 0; slab < outer; ++slab) {
      const int64_t start = slab * length * inner;
      softmax_columns(task.input + start, length, inner, task.columns, task.output + start);
    }
  } else if (length < kShortRow) {
    float block[kShortRow * kShortRowBlock];
    for (int64_t row = 0; row < outer; row += kShortRowBlock) {
      const int64_t count = at_most(outer - row, kShortRowBlock);
      transpose(task.input + row * length, count, length, block);
      softmax_columns(block, length, count, count, block);
      transpose(block, length, count, task.output + row * length);
    }
  } else {
    for (int64_t row = 0; row < outer; ++row) {
      softmax_row(task.input + row * length, length, task.output + row * length);
    }
  }
}

}  // namespace
}  // namespace assay
