#include "assay/kernels/weight_store.h"

namespace assay {

std::shared_ptr<const void> WeightStore::packed(
    const Tensor& weights, std::string form,
    const std::function<std::shared_ptr<const void>()>& pack) {
  const Key key{reinterpret_cast<uintptr_t>(weights.raw()), weights.shape(),
                weights.layout().strides(), std::move(form)};
  {
    const std::scoped_lock lock(mutex_);
    if (auto existing = entries_[key].lock()) return existing;
  }
  // Holding the source keeps its address from being reused while the entry lives.
  const auto holder =
      std::make_shared<const std::pair<Tensor, std::shared_ptr<const void>>>(weights, pack());
  std::shared_ptr<const void> fresh(holder, holder->second.get());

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
