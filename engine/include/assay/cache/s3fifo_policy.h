#pragma once

#include <algorithm>
#include <vector>

#include "assay/cache/slot_table.h"
#include "assay/cache/weighed_queues.h"

namespace assay {

/// S3-FIFO (Yang, Zhang, Qiu, Yue and Rashmi, SOSP 2023). Most keys are never asked for again, so a
/// new one waits in a small queue, and leaves quickly unless it is hit twice there. The rest go to
/// the main queue, which gives each another round for a hit. The hashes of keys that left the small
/// queue are remembered as ghosts, and such a key comes back straight into the main queue.
class S3FifoPolicy {
 public:
  explicit S3FifoPolicy(size_t capacity) { on_limit({capacity}); }

  void on_limit(CacheLimit limit) {
    residents_.set_limit(limit);
    ghost_order_.set_limit(limit);
  }

  void on_get(CacheSlot slot) {
    entries_[slot].hits = std::min(entries_[slot].hits + 1, kMostHits);
  }

  void on_miss(const CacheMiss& miss) {
    const auto ghost = ghosts_.find(miss.key_hash, [](size_t) { return true; });
    if (ghost) forget_ghost(*ghost);
    incoming_ = miss;
    incoming_was_ghost_ = ghost.has_value();
  }

  void on_insert(CacheSlot slot) {
    if (slot >= entries_.size()) entries_.resize(slot + 1);
    entries_[slot] = {incoming_.key_hash};
    // While the cache first fills, what the small queue has no room for is not held against it.
    const bool overflows = !has_evicted_ && residents_.weight(Small) >= share(kSmallShare);
    residents_.add(slot, incoming_.bytes, incoming_was_ghost_ || overflows ? Main : Small);
  }

  void on_remove(CacheSlot slot) { residents_.erase(slot); }

  std::optional<CacheSlot> evict() {
    has_evicted_ = true;
    if (residents_.weight(Main) + share(kSmallShare) <= share(1) || residents_.size(Main) == 0) {
      if (const std::optional<CacheSlot> victim = evict_from_small()) return victim;
    }
    while (residents_.size(Main) > 0) {
      const CacheSlot oldest = residents_.front(Main);
      if (entries_[oldest].hits-- == 0) {
        residents_.erase(oldest);
        return oldest;
      }
      residents_.move(oldest, Main);
    }
    return std::nullopt;
  }

 private:
  enum Queue : size_t { Small, Main };
  struct Entry {
    size_t key_hash = 0;
    int hits = 0;
  };

  // The paper's values.
  static constexpr double kSmallShare = 0.1;
  static constexpr double kGhostShare = 0.9;
  static constexpr int kHitsToStay = 2;
  static constexpr int kMostHits = 3;

  size_t share(double part) const {
    return static_cast<size_t>(part * static_cast<double>(residents_.limit().total_weight()));
  }

  std::optional<CacheSlot> evict_from_small() {
    while (residents_.size(Small) > 0) {
      const CacheSlot oldest = residents_.front(Small);
      Entry& entry = entries_[oldest];
      if (std::exchange(entry.hits, 0) >= kHitsToStay) {
        residents_.move(oldest, Main);
        continue;
      }
      residents_.erase(oldest);
      ghost_order_.add(ghosts_.insert(entry.key_hash, 0), residents_.bytes_of(oldest), 0);
      while (ghost_order_.weight(0) > share(kGhostShare)) forget_ghost(ghost_order_.front(0));
      return oldest;
    }
    return std::nullopt;
  }

  void forget_ghost(CacheSlot ghost) {
    ghost_order_.erase(ghost);
    ghosts_.take(ghost);
  }

  WeighedQueues<2> residents_;
  std::vector<Entry> entries_;
  SlotTable<size_t> ghosts_;  // Only their hashes matter.
  WeighedQueues<1> ghost_order_;
  CacheMiss incoming_;
  bool incoming_was_ghost_ = false;
  bool has_evicted_ = false;
};

}  // namespace assay
