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

/// Writes [outer, length, inner].
void softmax_axis(const AxisSplit& split, const float* input, float* output, const Target& target);

}  // namespace assay
