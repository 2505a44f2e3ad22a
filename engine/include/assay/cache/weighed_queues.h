#pragma once

#include <array>
#include <vector>

#include "assay/cache/slot_list.h"

namespace assay {

/// Queues that share a cache's slots and its limit, whether that is in entries or in bytes. Only
/// add() allocates.
template <size_t Count>
class WeighedQueues {
 public:
  void set_limit(CacheLimit limit) {
    limit_ = limit;
    for (size_t queue = 0; queue < Count; ++queue) {
      weights_[queue] = 0;
      for (CacheSlot slot = front(queue); slot != SlotList::kEnd;
           slot = queues_[queue].next(slot)) {
        weights_[queue] += weight_of(slot);
      }
    }
  }

  CacheLimit limit() const { return limit_; }
  size_t size(size_t queue) const { return queues_[queue].size(); }
  size_t weight(size_t queue) const { return weights_[queue]; }
  /// The oldest.
  CacheSlot front(size_t queue) const { return queues_[queue].front(); }
  size_t queue_of(CacheSlot slot) const { return members_[slot].queue; }
  size_t bytes_of(CacheSlot slot) const { return members_[slot].bytes; }
  size_t weight_of(CacheSlot slot) const { return limit_.weight_of(bytes_of(slot)); }

  void add(CacheSlot slot, size_t bytes, size_t queue) {
    if (slot >= members_.size()) members_.resize(slot + 1);
    for (SlotList& each : queues_) each.reserve_for(slot);
    members_[slot] = {bytes, queue};
    queues_[queue].push_back(slot);
    weights_[queue] += weight_of(slot);
  }

  void erase(CacheSlot slot) {
    queues_[queue_of(slot)].erase(slot);
    weights_[queue_of(slot)] -= weight_of(slot);
  }

  /// To the back of that queue, which may be its own.
  void move(CacheSlot slot, size_t queue) {
    erase(slot);
    add(slot, bytes_of(slot), queue);
  }

 private:
  struct Member {
    size_t bytes = 0;
    size_t queue = 0;
  };

  CacheLimit limit_;
  std::array<SlotList, Count> queues_;
  std::array<size_t, Count> weights_{};
  std::vector<Member> members_;
};

}  // namespace assay
