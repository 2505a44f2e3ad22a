#include "assay/ops/weight_store.h"

namespace assay {

std::shared_ptr<const PackedWeights> WeightStore::packed(const Tensor& weights, int64_t groups,
                                                         Scheme scheme, Isa isa) {
  const Key key{reinterpret_cast<uintptr_t>(weights.raw()),
                weights.shape(),
                weights.layout().strides(),
                groups,
                scheme,
                isa};
  {
    const std::scoped_lock lock(mutex_);
    if (auto existing = entries_[key].lock()) return existing;
  }
  // Holding the source keeps its address from being reused while the entry lives.
  const auto holder =
      std::make_shared<const std::pair<Tensor, std::shared_ptr<const PackedWeights>>>(
          weights, pack_weights(weights, groups, scheme, isa));
  std::shared_ptr<const PackedWeights> fresh(holder, holder->second.get());

  const std::scoped_lock lock(mutex_);
  if (auto rival = entries_[key].lock()) return rival;
  entries_[key] = fresh;
  if (entries_.size() > sweep_size_) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
    sweep_size_ = 2 * entries_.size();
  }
  return fresh;
}

}  // namespace assay
