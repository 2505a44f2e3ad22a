#pragma once

#include <cstdint>

#include "assay/kernels/target.h"

namespace assay {

/// A contiguous float32 array seen as [outer, length, inner], worked on along the middle axis.
struct AxisSplit {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
};

enum class ReductionKind { Sum, Mean, Max, Min };

/// Writes [outer, inner]. `length` is at least 1. NaN passes through.
void reduce_axis(ReductionKind kind, const AxisSplit& split, const float* input, float* output,
                 const Target& target);

/// (x − mean) / √(variance + epsilon) × scale + bias, along rows of `length` floats.
struct RowNormalization {
  int64_t length = 1;
  float epsilon = 0;
  bool centers = true;  ///< Otherwise the mean is taken as 0.
  /// A value for each column. Both may be null, but not one alone.
  const float* scale = nullptr;
  const float* bias = nullptr;
};

void normalize_rows(const RowNormalization& how, int64_t rows, const float* input, float* output,
                    const Target& target);

/// Writes [outer, length, inner].
void softmax_axis(const AxisSplit& split, const float* input, float* output, const Target& target);

}  // namespace assay
