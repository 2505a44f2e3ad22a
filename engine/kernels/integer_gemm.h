#pragma once

#include "engine/kernels/packed_product.h"

namespace assay {

/// Batched 8-bit products of float32 matrices that both change from run to run, as a PackedProduct
/// takes them. The layouts have equal batch axes, and the result is contiguous.
class IntegerGemm {
 public:
  IntegerGemm(const Layout& a, const Layout& b, const ProductQuantization& quantization,
              const Target& target);

  size_t scratch_bytes() const { return workers_ * product_.scratch_bytes(); }

  /// Allocates nothing.
  void run(const float* a, const float* b, float* result, std::byte* scratch) const;

 private:
  Layout a_;
  Layout b_;
  int64_t rows_;
  int64_t matrices_;
  int workers_;
  PackedProduct product_;
};

}  // namespace assay
