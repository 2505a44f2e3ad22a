#pragma once

#include "assay/cache/slot_list.h"

namespace assay {

/// Evicts the entry that was inserted first. A hit changes nothing.
class FifoPolicy {
 public:
  explicit FifoPolicy(size_t /*capacity*/) {}

  void on_get(CacheSlot /*slot*/) {}
  void on_insert(CacheSlot slot) { by_age_.push_back(slot); }
  void on_remove(CacheSlot slot) { by_age_.erase(slot); }
  std::optional<CacheSlot> evict() { return by_age_.pop_front(); }

 private:
  SlotList by_age_;
};

}  // namespace assay
