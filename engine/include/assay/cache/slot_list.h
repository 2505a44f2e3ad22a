#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "assay/cache/eviction_policy.h"

namespace assay {

/// A doubly linked list of distinct slots, with the links in one array. Every operation is O(1),
/// and allocates only for a slot higher than any seen before.
class SlotList {
 public:
  /// Lies before the front and after the back.
  static constexpr CacheSlot kEnd = std::numeric_limits<CacheSlot>::max();

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  CacheSlot front() const { return next(kEnd); }
  CacheSlot back() const { return previous(kEnd); }
  CacheSlot next(CacheSlot slot) const { return links_[slot + 1].next; }
  CacheSlot previous(CacheSlot slot) const { return links_[slot + 1].previous; }

  /// Makes room for `slot` now, so that inserting it will not allocate.
  void reserve_for(CacheSlot slot) {
    if (slot + 1 >= links_.size()) links_.resize(slot + 2);
  }

  /// After kEnd is the front.
  void insert_after(CacheSlot place, CacheSlot slot) {
    reserve_for(slot);
    const CacheSlot following = next(place);
    links_[slot + 1] = {place, following};
    links_[place + 1].next = slot;
    links_[following + 1].previous = slot;
    ++size_;
  }

  void push_back(CacheSlot slot) { insert_after(back(), slot); }

  void erase(CacheSlot slot) {
    const Links links = links_[slot + 1];
    links_[links.previous + 1].next = links.next;
    links_[links.next + 1].previous = links.previous;
    --size_;
  }

  std::optional<CacheSlot> pop_front() {
    if (empty()) return std::nullopt;
    const CacheSlot slot = front();
    erase(slot);
    return slot;
  }

 private:
  struct Links {
    CacheSlot previous = kEnd;
    CacheSlot next = kEnd;
  };

  // Indexed by slot + 1, which wraps kEnd round to 0 and so closes the ring with no branches.
  std::vector<Links> links_{1};
  size_t size_ = 0;
};

}  // namespace assay
