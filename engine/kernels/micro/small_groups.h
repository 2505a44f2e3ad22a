#pragma once

#include "engine/kernels/micro/arithmetic.h"

// Layers with several groups to a vector. Each input lane keeps a sum for every output of its
// group, so the loop over taps moves nothing between lanes.

namespace assay {
namespace {

template <int Group, int Rows>
ASSAY_INLINE void sum_small_groups(const ProductTask& task, const std::byte* const (&inputs)[Rows],
                                   int64_t channel, Floats (&results)[Rows]) {
  const std::byte* weights = task.panel + channel * task.run_count * Group * kWordBytes;
  Floats sums[Rows * Group] = {};
  for (const WordRun* tap = task.runs; tap != task.runs + task.run_count; ++tap) {
    const int64_t at = tap->offset + channel * kWordBytes;
    Floats pixels[Rows];
    ASSAY_UNROLL
    for (int row = 0; row < Rows; ++row) pixels[row] = load(inputs[row] + at);
    ASSAY_UNROLL
    for (int distance = 0; distance < Group; ++distance) {
      const Floats weight = load(weights);
      weights += sizeof weight;
      ASSAY_UNROLL
      for (int row = 0; row < Rows; ++row) {
        Floats& sum = sums[row * Group + distance];
        sum = multiply_add(pixels[row], weight, sum);
      }
    }
  }
  ASSAY_UNROLL
  for (int row = 0; row < Rows; ++row) {
    results[row] = load(task.epilogue->bias + channel);
    ASSAY_UNROLL
    for (int distance = 0; distance < Group; ++distance) {
      results[row] += exchange_lanes(sums[row * Group + distance], distance);
    }
  }
}

template <int Group>
void multiply_groups_of(const ProductTask& shared) {
  if constexpr (Group > 2) {
    if (shared.runs->words < Group) return multiply_groups_of<Group / 2>(shared);
  }
  const ProductTask task = shared;  // The stores cannot alias a copy.
  constexpr int kRows = at_most(kTileRows * kTileVectors / Group, 4);
  for (int64_t first = 0; first < task.rows; first += kRows) {
    const std::byte* inputs[kRows];
    float* outputs[kRows];
    ASSAY_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const int64_t pixel = at_most(first + row, task.rows - 1);
      inputs[row] = task.input + task.row_offsets[pixel];
      outputs[row] = task.output + pixel * task.output_stride;
    }
    for (int64_t channel = 0; channel < task.columns; channel += kLanes) {
      Floats results[kRows];
      sum_small_groups<Group>(task, inputs, channel, results);
      activate(task.epilogue->activation, results);
      ASSAY_UNROLL
      for (int row = 0; row < kRows; ++row) store(outputs[row] + channel, results[row]);
    }
  }
}

inline void multiply_small_groups(const ProductTask& task) { multiply_groups_of<kLanes / 2>(task); }

}  // namespace
}  // namespace assay
