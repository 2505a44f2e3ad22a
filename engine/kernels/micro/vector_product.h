#pragma once

#include "engine/kernels/drivers/vector_path.h"
#include "engine/kernels/micro/reduce.h"

namespace assay {
namespace {

/// Sums scaled rows of the matrix, across `Vectors` vectors of which the last has `last_lanes`.
template <int Vectors>
ASSAY_INLINE void sum_scaled_rows(const VectorProductTask& task, int64_t first,
                                  int64_t last_lanes) {
  constexpr int kLast = Vectors - 1;
  Floats sums[Vectors] = {};
  for (int64_t k = 0; k < task.depth; ++k) {
    const Floats factor = splat(task.vector[k * task.vector_stride]);
    const float* row = task.matrix + k * task.depth_stride + first;
    ASSAY_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const Floats x = Vectors == 1 ? load_first(row, last_lanes) : load(row + v * kLanes);
      sums[v] = multiply_add(x, factor, sums[v]);
    }
  }
  ASSAY_UNROLL
  for (int v = 0; v < kLast; ++v) store(task.output + first + v * kLanes, sums[v]);
  store_first(task.output + first + kLast * kLanes, sums[kLast], last_lanes);
}

/// Four outputs share each load of the vector. Spare ones repeat the last.
ASSAY_INLINE void take_dot_products(const VectorProductTask& task) {
  constexpr int kOutputs = 4;
  const int64_t whole = (task.depth - 1) / kLanes * kLanes;
  const LaneMask mask = first_lanes(task.depth - whole);
  for (int64_t first = 0; first < task.outputs; first += kOutputs) {
    const float* lines[kOutputs];
    Floats sums[kOutputs];
    ASSAY_UNROLL
    for (int i = 0; i < kOutputs; ++i) {
      lines[i] = task.matrix + at_most(first + i, task.outputs - 1) * task.output_stride;
      sums[i] = load_masked(task.vector + whole, mask) * load_masked(lines[i] + whole, mask);
    }
    for (int64_t k = 0; k < whole; k += kLanes) {
      const Floats x = load(task.vector + k);
      ASSAY_UNROLL
      for (int i = 0; i < kOutputs; ++i) sums[i] = multiply_add(x, load(lines[i] + k), sums[i]);
    }
    ASSAY_UNROLL
    for (int i = 0; i < kOutputs; ++i) {
      task.output[at_most(first + i, task.outputs - 1)] = fold_lanes(sums[i], Summing{});
    }
  }
}

inline void multiply_vector(const VectorProductTask& shared) {
  constexpr int kVectors = 8;
  const VectorProductTask task = shared;  // The stores cannot alias a copy.
  if (task.vector_stride == 1 && task.depth_stride == 1) return take_dot_products(task);
  int64_t first = 0;
  for (; first + kVectors * kLanes <= task.outputs; first += kVectors * kLanes) {
    sum_scaled_rows<kVectors>(task, first, kLanes);
  }
  for (; first + 2 * kLanes <= task.outputs; first += 2 * kLanes) {
    sum_scaled_rows<2>(task, first, kLanes);
  }
  for (; first < task.outputs; first += kLanes) {
    sum_scaled_rows<1>(task, first, at_most(task.outputs - first, kLanes));
  }
}

}  // namespace
}  // namespace assay
