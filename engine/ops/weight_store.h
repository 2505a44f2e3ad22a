#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "assay/kernels/convolution.h"

namespace assay {

/// Packs each weight tensor once, for all the skeletons that use it at the same time. Thread-safe.
class WeightStore {
 public:
  /// Takes the arguments of pack_weights(). Tensors are told apart by address, not by content.
  std::shared_ptr<const PackedWeights> packed(const Tensor& weights, int64_t groups, Scheme scheme,
                                              Isa isa);

 private:
  using Key = std::tuple<uintptr_t, Shape, Shape, int64_t, Scheme, Isa>;

  std::mutex mutex_;
  std::map<Key, std::weak_ptr<const PackedWeights>> entries_;
  size_t sweep_size_ = 0;
};

}  // namespace assay
