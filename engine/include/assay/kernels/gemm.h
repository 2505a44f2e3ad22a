#pragma once

#include <cstddef>
#include <memory>

#include "assay/kernels/target.h"
#include "assay/tensor/layout.h"

namespace assay {

/// Batched float32 products of matrices that both change from run to run.
class Gemm {
 public:
  /// `a` is [batch..., m, k] and `b` [batch..., k, n], with equal batch axes and any strides,
  /// zero included. The result is [batch..., m, n], contiguous. No extent is 0.
  Gemm(const Layout& a, const Layout& b, const Target& target);

  size_t scratch_bytes() const;

  /// Allocates nothing.
  void run(const float* a, const float* b, float* result, std::byte* scratch) const;

 private:
  class Driver;
  std::shared_ptr<const Driver> driver_;
};

}  // namespace assay
