#pragma once

#include "assay/cache/slot_list.h"

namespace assay {

/// Evicts the least recently used entry.
class LruPolicy {
 public:
  explicit LruPolicy(size_t /*capacity*/) {}

  void on_get(CacheSlot slot) {
    by_last_use_.erase(slot);
    by_last_use_.push_back(slot);
  }
  void on_insert(CacheSlot slot) { by_last_use_.push_back(slot); }
  void on_remove(CacheSlot slot) { by_last_use_.erase(slot); }
  std::optional<CacheSlot> evict() { return by_last_use_.pop_front(); }

 private:
  SlotList by_last_use_;
};

}  // namespace assay
