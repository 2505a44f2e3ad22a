#pragma once

#include "engine/kernels/drivers/vector_path.h"
#include "engine/kernels/micro/elementary.h"
#include "engine/kernels/micro/vector.h"

namespace assay {
namespace {

// The ways in which pooling and reductions combine values.

struct Summing {
  static constexpr float kNeutral = 0;
  ASSAY_INLINE Floats operator()(Floats a, Floats b) const { return a + b; }
};

struct Maximizing {
  static constexpr float kNeutral = -kInfinity;
  ASSAY_INLINE Floats operator()(Floats a, Floats b) const { return maximum(a, b); }
};

struct Minimizing {
  static constexpr float kNeutral = kInfinity;
  ASSAY_INLINE Floats operator()(Floats a, Floats b) const { return minimum(a, b); }
};

/// Vectors that are combined among themselves before they join a total, which keeps the rounding
/// error of a long sum small.
inline constexpr int64_t kReductionChunk = 64;

/// Rows shorter than this are turned into columns, a block at a time, so that lanes are full and
/// none needs folding.
inline constexpr int64_t kShortRow = 12;
inline constexpr int64_t kShortRowBlock = 64;

inline void transpose(const float* input, int64_t rows, int64_t columns, float* output) {
  if (rows < columns) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < columns; ++i) output[i * rows + row] = input[row * columns + i];
    }
    return;
  }
  for (int64_t column = 0; column < columns; ++column) {
    for (int64_t i = 0; i < rows; ++i) output[column * rows + i] = input[i * columns + column];
  }
}

/// Combines `count` vectors that lie `stride` floats apart, in four independent chains.
template <class Combine>
ASSAY_INLINE Floats combine_vectors(const float* input, int64_t count, int64_t stride,
                                    LaneMask mask) {
  constexpr int kChains = 4;
  const Combine combine;
  Floats total = splat(Combine::kNeutral);
  int64_t i = 0;
  if (count >= 2 * kChains) {
    Floats chains[kChains] = {total, total, total, total};
    for (; i + kChains <= count; i += kChains) {
      ASSAY_UNROLL
      for (int c = 0; c < kChains; ++c) {
        chains[c] = combine(chains[c], load_masked(input + (i + c) * stride, mask));
      }
    }
    total = combine(combine(chains[0], chains[1]), combine(chains[2], chains[3]));
  }
  for (; i < count; ++i) total = combine(total, load_masked(input + i * stride, mask));
  return total;
}

template <class Combine>
ASSAY_INLINE float reduce_row(const float* input, int64_t length) {
  const Combine combine;
  const int64_t vectors = (length - 1) / kLanes;
  Floats total =
      load_first_or(input + vectors * kLanes, length - vectors * kLanes, splat(Combine::kNeutral));
  for (int64_t v = 0; v < vectors; v += kReductionChunk) {
    total = combine(
        total, combine_vectors<Combine>(input + v * kLanes, at_most(vectors - v, kReductionChunk),
                                        kLanes, first_lanes(kLanes)));
  }
  return fold_lanes(total, combine);
}

template <class Combine>
void reduce_columns(const float* input, int64_t length, int64_t stride, int64_t columns,
                    float factor, float* output) {
  for (int64_t row = 0; row < length; row += kReductionChunk) {
    const int64_t rows = at_most(length - row, kReductionChunk);
    for (int64_t column = 0; column < columns; column += kLanes) {
      const int64_t lanes = at_most(columns - column, kLanes);
      const LaneMask mask = first_lanes(lanes);
      Floats total = combine_vectors<Combine>(input + row * stride + column, rows, stride, mask);
      if (row > 0) total = Combine{}(total, load_masked(output + column, mask));
      store_first(output + column, row + rows == length ? total * factor : total, lanes);
    }
  }
}

template <class Combine>
void reduce_slabs(const AxisTask& task, float factor) {
  const auto [outer, length, inner] = task.split;
  if (inner > 1) {
    for (int64_t slab = 0; slab < outer; ++slab) {
      reduce_columns<Combine>(task.input + slab * length * inner, length, inner, task.columns,
                              factor, task.output + slab * inner);
    }
  } else if (length < kShortRow) {
    float block[kShortRow * kShortRowBlock];
    for (int64_t row = 0; row < outer; row += kShortRowBlock) {
      const int64_t rows = at_most(outer - row, kShortRowBlock);
      transpose(task.input + row * length, rows, length, block);
      reduce_columns<Combine>(block, length, rows, rows, factor, task.output + row);
    }
  } else {
    for (int64_t row = 0; row < outer; ++row) {
      task.output[row] = reduce_row<Combine>(task.input + row * length, length) * factor;
    }
  }
}

inline void reduce(ReductionKind kind, const AxisTask& task) {
  switch (kind) {
    case ReductionKind::Sum:
      return reduce_slabs<Summing>(task, 1);
    case ReductionKind::Mean:
      return reduce_slabs<Summing>(task, 1.0F / static_cast<float>(task.split.length));
    case ReductionKind::Max:
      return reduce_slabs<Maximizing>(task, 1);
    case ReductionKind::Min:
      return reduce_slabs<Minimizing>(task, 1);
  }
}

/// Σ (x − mean)². Taking the mean out first keeps the variance of a row far from zero accurate.
ASSAY_INLINE float sum_squared_deviations(const float* input, int64_t length, Floats mean) {
  const int64_t pairs_end = length / (2 * kLanes) * (2 * kLanes);
  Floats total{};
  for (int64_t i = 0; i < pairs_end;) {
    Floats low{};
    Floats high{};
    for (const int64_t end = at_most(i + kReductionChunk * kLanes, pairs_end); i < end;
         i += 2 * kLanes) {
      const Floats first = load(input + i) - mean;
      const Floats second = load(input + i + kLanes) - mean;
      low = multiply_add(first, first, low);
      high = multiply_add(second, second, high);
    }
    total += low + high;
  }
  for (int64_t i = pairs_end; i < length; i += kLanes) {
    const Floats deviation = load_first_or(input + i, at_most(length - i, kLanes), mean) - mean;
    total = multiply_add(deviation, deviation, total);
  }
  return fold_lanes(total, Summing{});
}

inline void normalize(const RowNormalization& shared, int64_t rows, const float* input,
                      float* output) {
  const RowNormalization how = shared;  // The stores cannot alias a copy.
  const float share = 1.0F / static_cast<float>(how.length);
  const int64_t whole = how.length / kLanes * kLanes;
  for (int64_t row = 0; row < rows; ++row, input += how.length, output += how.length) {
    const Floats mean = splat(how.centers ? reduce_row<Summing>(input, how.length) * share : 0.0F);
    const float variance = sum_squared_deviations(input, how.length, mean) * share;
    const Floats factor = 1.0F / square_root(splat(variance + how.epsilon));
    const auto result = [&](auto read) ASSAY_INLINE_LAMBDA {
      const Floats x = (read(input) - mean) * factor;
      return how.scale == nullptr ? x : multiply_add(x, read(how.scale), read(how.bias));
    };
    for (int64_t i = 0; i < whole; i += kLanes) {
      store(output + i, result([i](const float* values) { return load(values + i); }));
    }
    if (const int64_t rest = how.length - whole; rest > 0) {
      const auto read = [=](const float* values) { return load_first(values + whole, rest); };
      store_first(output + whole, result(read), rest);
    }
  }
}

/// Writes exp(x − peak) for `count` vectors of `lanes` that lie `stride` floats apart, and returns
/// their sum.
ASSAY_INLINE Floats write_exponentials(const float* input, int64_t count, int64_t stride,
                                       int64_t lanes, Floats peak, float* output) {
  const LaneMask mask = first_lanes(lanes);
  Floats total{};
  for (int64_t first = 0; first < count; first += kReductionChunk) {
    Floats chunk{};
    for (int64_t i = first; i < at_most(first + kReductionChunk, count); ++i) {
      const Floats value = decaying_exponential(load_masked(input + i * stride, mask) - peak);
      store_first(output + i * stride, value, lanes);
      chunk += value;
    }
    total += chunk;
  }
  return total;
}

/// Each row waits on its own peak and then on its sum, so several are taken side by side. A NaN
/// need not reach the peak, since it reaches the sum.
template <int Rows>
ASSAY_INLINE void softmax_rows(const float* input, int64_t length, float* output) {
  const auto larger = [](Floats a, Floats b) ASSAY_INLINE_LAMBDA { return greater(a, b); };
  const int64_t whole = (length - 1) / kLanes * kLanes;
  Floats lasts[Rows];
  Floats peaks[Rows];
  Floats sums[Rows];
  ASSAY_UNROLL
  for (int row = 0; row < Rows; ++row) {
    peaks[row] = lasts[row] =
        load_first_or(input + row * length + whole, length - whole, splat(-kInfinity));
  }
  for (int64_t i = 0; i < whole; i += kLanes) {
    ASSAY_UNROLL
    for (int row = 0; row < Rows; ++row)
      peaks[row] = larger(peaks[row], load(input + row * length + i));
  }
  ASSAY_UNROLL
  for (int row = 0; row < Rows; ++row) {
    peaks[row] = splat(fold_lanes(peaks[row], larger));
    sums[row] = lasts[row] = decaying_exponential(lasts[row] - peaks[row]);
  }
  for (int64_t i = 0; i < whole;) {
    Floats chunks[Rows] = {};
    for (const int64_t end = at_most(i + kReductionChunk * kLanes, whole); i < end; i += kLanes) {
      Floats values[Rows];
      ASSAY_UNROLL
      for (int row = 0; row < Rows; ++row)
        values[row] = decaying_exponential(load(input + row * length + i) - peaks[row]);
      ASSAY_UNROLL
      for (int row = 0; row < Rows; ++row) {
        store(output + row * length + i, values[row]);
        chunks[row] += values[row];
      }
    }
    ASSAY_UNROLL
    for (int row = 0; row < Rows; ++row) sums[row] += chunks[row];
  }
  ASSAY_UNROLL
  for (int row = 0; row < Rows; ++row) {
    float* line = output + row * length;
    const float share = 1.0F / fold_lanes(sums[row], Summing{});
    for (int64_t i = 0; i < whole; i += kLanes) store(line + i, load(line + i) * share);
    store_first(line + whole, lasts[row] * share, length - whole);
  }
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
    int64_t row = 0;
    for (; row + kTileVectors <= outer; row += kTileVectors)
      softmax_rows<kTileVectors>(task.input + row * length, length, task.output + row * length);
    for (; row < outer; ++row)
      softmax_rows<1>(task.input + row * length, length, task.output + row * length);
  }
}

}  // namespace

}  // namespace assay
