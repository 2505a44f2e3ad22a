#pragma once

#include "engine/kernels/micro/arithmetic.h"

// Products with too few columns to fill a vector. The lanes run along each sum instead.

namespace assay {
namespace {

template <int Rows, int Columns>
ASSAY_INLINE void sum_along_lanes(const ProductTask& task, const std::byte* const (&inputs)[Rows],
                                  int64_t depth, Floats (&sums)[Rows * Columns]) {
  const std::byte* panel = task.panel;
  const auto add = [&](int64_t at, const std::byte* weights, auto read) ASSAY_INLINE_LAMBDA {
    ASSAY_UNROLL
    for (int row = 0; row < Rows; ++row) {
      const Floats input = read(inputs[row] + at);
      ASSAY_UNROLL
      for (int column = 0; column < Columns; ++column) {
        Floats& sum = sums[row * Columns + column];
        sum = multiply_add(input, read(weights + column * depth * kWordBytes), sum);
      }
    }
  };
  for (const WordRun* run = task.runs; run != task.runs + task.run_count; ++run) {
    int64_t word = 0;
    for (; word + kLanes <= run->words; word += kLanes) {
      add(run->offset + word * kWordBytes, panel + word * kWordBytes,
          [](const std::byte* source) ASSAY_INLINE_LAMBDA { return load(source); });
    }
    if (word < run->words) {
      const LaneMask mask = first_lanes(run->words - word);
      add(run->offset + word * kWordBytes, panel + word * kWordBytes,
          [&](const std::byte* source) ASSAY_INLINE_LAMBDA { return load_masked(source, mask); });
    }
    panel += run->words * kWordBytes;
  }
}

template <int Columns>
void multiply_few_columns(const ProductTask& task) {
  if constexpr (Columns > 1) {
    if (task.columns < Columns) return multiply_few_columns<Columns - 1>(task);
  }
  constexpr int kRows = Columns == 1 ? 8 : (Columns == 2 ? 4 : 3);
  int64_t depth = 0;
  for (int64_t run = 0; run < task.run_count; ++run) depth += task.runs[run].words;
  const Floats bias = load(task.epilogue->bias + task.channel);
  for (int64_t first = 0; first < task.rows; first += kRows) {
    const std::byte* inputs[kRows];
    ASSAY_UNROLL
    for (int row = 0; row < kRows; ++row) {
      inputs[row] = task.input + task.row_offsets[at_most(first + row, task.rows - 1)];
    }
    Floats sums[kRows * Columns] = {};
    sum_along_lanes<kRows, Columns>(task, inputs, depth, sums);
    Floats results[kRows] = {};
    ASSAY_UNROLL
    for (int i = 0; i < kRows * Columns; ++i) {
      results[i / Columns][i % Columns] =
          fold_lanes(sums[i], [](Floats a, Floats b) { return a + b; });
    }
    for (int row = 0; row < at_most(task.rows - first, kRows); ++row) {
      const int64_t at = (first + row) * task.output_stride;
      Floats result[1] = {results[row] + bias};
      if (task.residual != nullptr) result[0] += load_first(task.residual + at, Columns);
      activate(task.epilogue->activation, result);
      store_first(task.output + at, result[0], Columns);
    }
  }
}

inline void multiply_columns(const ProductTask& task) {
  multiply_few_columns<at_most(kMaxFewColumns, kLanes / 2)>(task);
}

}  // namespace
}  // namespace assay
