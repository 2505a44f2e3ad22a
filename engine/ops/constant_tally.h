#pragma once

#include <unordered_set>

#include "assay/tensor/tensor.h"

namespace assay {

/// Measures the memory of constants, several of which may be the same tensor.
class ConstantTally {
 public:
  /// The bytes of its distinct elements, or 0 if they have been counted before.
  int64_t add(const Tensor& constant) {
    if (!counted_.insert(constant.raw()).second) return 0;
    return constant.layout().distinct_size() * element_bytes(constant.dtype());
  }

 private:
  std::unordered_set<const std::byte*> counted_;
};

}  // namespace assay
