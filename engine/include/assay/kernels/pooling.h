#pragma once

#include <cstddef>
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

/// Max pooling of quantised values, both in buffers of quantized_bytes(). Rounding keeps their
/// order, so it gives what rounding the pooled floats would.
void pool_quantized(int64_t batch, int64_t channels, const Window& window, const std::byte* input,
                    std::byte* output, const Target& target);

}  // namespace assay
