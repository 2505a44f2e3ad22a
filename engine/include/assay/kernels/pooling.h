#pragma once

#include <cstdint>

#include "assay/kernels/target.h"
#include "assay/kernels/window.h"

namespace assay {

enum class PoolingKind {
  Max,  ///< NaN wins.
  Sum,
  Average,            ///< Over the window's elements inside the input.
  AverageWithPadding  ///< Padding counts as zeros, but what hangs over the padding does not count.
};

/// Pooling from float32 NHWC to NHWC, with no gaps.
void pool_windows(PoolingKind kind, int64_t batch, int64_t channels, const Window& window,
                  const float* input, float* output, const Target& target);

}  // namespace assay
