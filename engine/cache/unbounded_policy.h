#pragma once

#include "assay/cache/eviction_policy.h"

namespace assay {

/// Never evicts, whatever the capacity.
class UnboundedPolicy {
 public:
  explicit UnboundedPolicy(size_t /*capacity*/) {}

  void on_get(CacheSlot /*slot*/) {}
  void on_insert(CacheSlot /*slot*/) {}
  void on_remove(CacheSlot /*slot*/) {}
  std::optional<CacheSlot> evict() { return std::nullopt; }
};

}  // namespace assay
