#pragma once

#include <cstdint>
#include <memory>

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
class Pooling {
 public:
  Pooling(PoolingKind kind, int64_t batch, int64_t channels, const Window& window,
          const Target& target);

  void run(const float* input, float* output) const;

 private:
  class Driver;
  std::shared_ptr<const Driver> driver_;
};

}  // namespace assay
