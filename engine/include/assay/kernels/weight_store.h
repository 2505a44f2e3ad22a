#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>

#include "assay/tensor/tensor.h"

namespace assay {

/// Packs each weight tensor once, for all the layers that use it at the same time. Thread-safe.
class WeightStore {
 public:
  /// The result of `pack`, or of an earlier call for the same tensor and `form`, which names all
  /// else that the result depends on. Tensors are told apart by address, not by content.
  std::shared_ptr<const void> packed(const Tensor& weights, std::string form,
                                     const std::function<std::shared_ptr<const void>()>& pack);

 private:
  using Key = std::tuple<uintptr_t, Shape, Shape, std::string>;

  std::mutex mutex_;
  std::map<Key, std::weak_ptr<const void>> entries_;
  size_t sweep_size_ = 0;
};

}  // namespace assay
