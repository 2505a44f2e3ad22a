#pragma once

#include "engine/kernels/micro/reduce.h"

namespace assay {
namespace {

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

}  // namespace
}  // namespace assay
