#pragma once

#include "engine/kernels/drivers/vector_path.h"
#include "engine/kernels/micro/combine.h"

namespace assay {
namespace {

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

}  // namespace
}  // namespace assay
