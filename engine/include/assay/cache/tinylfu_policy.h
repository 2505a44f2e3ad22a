#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "assay/cache/weighed_queues.h"

namespace assay {

/// W-TinyLFU (Einziger, Friedman and Manes, 2017). A new entry joins a small LRU window. When it
/// leaves that, it takes the place of the main cache's victim only if its key has been the more
/// frequent of late, by a sketch that also counts keys that are not resident. So a scan displaces
/// nothing, but a new favourite takes a while to get in. The main cache is a segmented LRU, where a
/// hit moves an entry from probation to the protected part.
class TinyLfuPolicy {
 public:
  explicit TinyLfuPolicy(size_t capacity) { on_limit({capacity}); }

  void on_limit(CacheLimit limit);
  void on_get(CacheSlot slot);
  void on_miss(const CacheMiss& miss) { incoming_ = miss; }
  void on_insert(CacheSlot slot);
  void on_remove(CacheSlot slot) { queues_.erase(slot); }
  std::optional<CacheSlot> evict();

 private:
  enum Queue : size_t {
    Window,
    Probation,
    Protected,
    Surplus
  };  // The last is what probation had no room for.
  static constexpr size_t kCountersPerKey = 10;

  size_t main_weight() const { return queues_.weight(Probation) + queues_.weight(Protected); }
  std::optional<CacheSlot> main_victim() const;
  void move_to_main(CacheSlot slot);
  void size_sketch(size_t keys);
  std::array<size_t, kCountersPerKey> counters_of(CacheSlot slot) const;
  void count(CacheSlot slot);
  uint32_t frequency(CacheSlot slot) const;

  WeighedQueues<4> queues_;
  std::array<size_t, 3> room_{};  // By Queue.
  size_t main_room_ = 0;
  std::vector<size_t> key_hashes_;
  CacheMiss incoming_;
  std::vector<uint32_t> counters_;  // A counting Bloom filter.
  size_t sketched_keys_ = 0;        // How many it was sized for.
  size_t hits_since_halving_ = 0;
};

}  // namespace assay
