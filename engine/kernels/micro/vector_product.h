#pragma once

#include "engine/kernels/drivers/vector_path.h"
#include "engine/kernels/micro/reduce.h"

namespace assay {
namespace {

/// Of the matrix. All the vectors use so many lines while those are in the first-level cache.
inline constexpr int64_t kSharedLines = 32;
/// The hardware does not fetch ahead across pages.
inline constexpr int64_t kLinesAhead = 16;

ASSAY_INLINE void fetch_line_ahead(const float* values, int64_t line_stride) {
  __builtin_prefetch(
      as_pointer(reinterpret_cast<uintptr_t>(values) + kLinesAhead * line_stride * sizeof(float)));
}

/// Adds the scaled rows from `begin` to `end`, across `Vectors` vectors from the column `first`.
template <int Vectors>
ASSAY_INLINE void sum_scaled_rows(const VectorProductTask& task, int64_t begin, int64_t end,
                                  int64_t first) {
  const int64_t lanes = Vectors == 1 ? at_most(task.outputs - first, kLanes) : kLanes;
  const auto read = [&](const float* values) ASSAY_INLINE_LAMBDA {
    return Vectors == 1 ? load_first(values, lanes) : load(values);
  };
  for (int64_t index = 0; index < task.vectors; ++index) {
    const float* vector = task.vector + index * task.vector_pitch;
    float* output = task.output + index * task.output_pitch + first;
    Floats sums[Vectors];
    ASSAY_UNROLL
    for (int v = 0; v < Vectors; ++v) sums[v] = begin > 0 ? read(output + v * kLanes) : Floats{};
    for (int64_t k = begin; k < end; ++k) {
      const Floats factor = splat(vector[k * task.vector_stride]);
      const float* row = task.matrix + k * task.depth_stride + first;
      ASSAY_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        fetch_line_ahead(row + v * kLanes, task.depth_stride);
        sums[v] = multiply_add(read(row + v * kLanes), factor, sums[v]);
      }
    }
    ASSAY_UNROLL
    for (int v = 0; v < Vectors; ++v) store_first(output + v * kLanes, sums[v], lanes);
  }
}

ASSAY_INLINE void sum_scaled_rows(const VectorProductTask& task) {
  const int64_t rows = task.vectors > 1 ? kSharedLines : task.depth;
  for (int64_t begin = 0; begin < task.depth; begin += rows) {
    const int64_t end = at_most(begin + rows, task.depth);
    int64_t first = 0;
    for (; first + 8 * kLanes <= task.outputs; first += 8 * kLanes)
      sum_scaled_rows<8>(task, begin, end, first);
    for (; first + 4 * kLanes <= task.outputs; first += 4 * kLanes)
      sum_scaled_rows<4>(task, begin, end, first);
    for (; first + 2 * kLanes <= task.outputs; first += 2 * kLanes)
      sum_scaled_rows<2>(task, begin, end, first);
    for (; first < task.outputs; first += kLanes) sum_scaled_rows<1>(task, begin, end, first);
  }
}

/// Lane i is the sum of the lanes of `sums[i]`, added in the order of fold_lanes().
ASSAY_INLINE Floats sum_lanes_of_each(Floats (&sums)[kLanes]) {
  Ints lanes{};
  ASSAY_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = lane;
  ASSAY_UNROLL
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    const Ints is_upper = (lanes & distance) != 0;
    ASSAY_UNROLL
    for (int i = 0; i < distance; ++i) {
      const Floats upper = sums[i + distance];
      sums[i] = (is_upper ? upper : sums[i]) + exchange_lanes(is_upper ? sums[i] : upper, distance);
    }
  }
  return sums[0];
}

/// A vector of outputs shares each load of the vector. Spare ones repeat the last.
template <bool IsWhole>
ASSAY_INLINE void take_dot_products(const VectorProductTask& task, int64_t first) {
  const int64_t count = IsWhole ? kLanes : task.outputs - first;
  const int64_t whole = (task.depth - 1) / kLanes * kLanes;
  const LaneMask mask = first_lanes(task.depth - whole);
  for (int64_t index = 0; index < task.vectors; ++index) {
    const float* vector = task.vector + index * task.vector_pitch;
    const auto for_each_line = [&](int64_t k, auto visit) ASSAY_INLINE_LAMBDA {
      auto line = reinterpret_cast<uintptr_t>(task.matrix + first * task.output_stride + k);
      ASSAY_UNROLL
      for (int i = 0; i < kLanes; ++i) {
        fetch_line_ahead(static_cast<const float*>(as_pointer(line)), task.output_stride);
        visit(i, as_pointer(line));
        if (i + 1 < count) line += task.output_stride * sizeof(float);
        keep_in_register(line);
      }
    };
    Floats sums[kLanes];
    const Floats last = load_masked(vector + whole, mask);
    for_each_line(whole, [&](int i, const void* line)
                             ASSAY_INLINE_LAMBDA { sums[i] = last * load_masked(line, mask); });
    for (int64_t k = 0; k < whole; k += kLanes) {
      const Floats x = load(vector + k);
      for_each_line(k, [&](int i, const void* line)
                           ASSAY_INLINE_LAMBDA { sums[i] = multiply_add(x, load(line), sums[i]); });
    }
    store_first(task.output + index * task.output_pitch + first, sum_lanes_of_each(sums), count);
  }
}

inline void multiply_vector(const VectorProductTask& shared) {
  const VectorProductTask task = shared;  // The stores cannot alias a copy.
  if (task.vector_stride != 1 || task.depth_stride != 1) return sum_scaled_rows(task);
  int64_t first = 0;
  for (; first + kLanes <= task.outputs; first += kLanes) take_dot_products<true>(task, first);
  if (first < task.outputs) take_dot_products<false>(task, first);
}

}  // namespace
}  // namespace assay
