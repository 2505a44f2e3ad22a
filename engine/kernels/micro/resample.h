#pragma once

#include "engine/kernels/drivers/vector_path.h"
#include "engine/kernels/micro/vector.h"

namespace assay {
namespace {

/// One output, across `Vectors` vectors of which the last has `last_lanes`.
template <int Vectors>
ASSAY_INLINE void resample_vectors(const ResamplingTap* tap, const ResamplingTap* end,
                                   const float* input, int64_t inner, int64_t last_lanes,
                                   float* output) {
  constexpr int kLast = Vectors - 1;
  Floats sums[Vectors] = {};
  for (; tap != end; ++tap) {
    const float* row = input + tap->source * inner;
    ASSAY_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const Floats x = Vectors == 1 ? load_first(row, last_lanes) : load(row + v * kLanes);
      sums[v] = multiply_add(x, splat(tap->weight), sums[v]);
    }
  }
  ASSAY_UNROLL
  for (int v = 0; v < kLast; ++v) store(output + v * kLanes, sums[v]);
  store_first(output + kLast * kLanes, sums[kLast], last_lanes);
}

inline void resample(const ResampleTask& shared) {
  constexpr int kVectors = 4;
  const ResampleTask task = shared;  // The stores cannot alias a copy.
  for (int64_t index = 0; index < task.outputs; ++index) {
    const ResamplingTap* first = task.taps + task.starts[index];
    const ResamplingTap* end = task.taps + task.starts[index + 1];
    float* output = task.output + index * task.inner;
    if (task.inner == 1) {
      float sum = 0;
      for (; first != end; ++first) sum += task.input[first->source] * first->weight;
      *output = sum;
      continue;
    }
    int64_t i = 0;
    for (; i + kVectors * kLanes <= task.inner; i += kVectors * kLanes) {
      resample_vectors<kVectors>(first, end, task.input + i, task.inner, kLanes, output + i);
    }
    for (; i < task.inner; i += kLanes) {
      resample_vectors<1>(first, end, task.input + i, task.inner, at_most(task.inner - i, kLanes),
                          output + i);
    }
  }
}

}  // namespace
}  // namespace assay
