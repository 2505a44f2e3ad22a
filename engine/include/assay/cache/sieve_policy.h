#pragma once

#include <vector>

#include "assay/cache/slot_list.h"

namespace assay {

/// SIEVE (Zhang, Yang, Yue, Vigfusson and Rashmi, NSDI 2024). A hit marks its entry. A hand walks
/// from older entries to newer, clearing marks, and evicts the first entry that has none. Each step
/// of the hand is paid for by an earlier hit, so a request is amortised O(1).
class SievePolicy {
 public:
  explicit SievePolicy(size_t /*capacity*/) {}

  void on_get(CacheSlot slot) { marked_[slot] = true; }

  void on_insert(CacheSlot slot) {
    if (slot >= marked_.size()) marked_.resize(slot + 1);
    marked_[slot] = false;
    by_age_.push_back(slot);
  }

  void on_remove(CacheSlot slot) {
    if (hand_ == slot) hand_ = by_age_.next(slot);
    by_age_.erase(slot);
  }

  std::optional<CacheSlot> evict() {
    if (by_age_.empty()) return std::nullopt;
    for (; hand_ == SlotList::kEnd || marked_[hand_]; hand_ = by_age_.next(hand_)) {
      if (hand_ != SlotList::kEnd) marked_[hand_] = false;
    }
    const CacheSlot victim = hand_;
    on_remove(victim);
    return victim;
  }

 private:
  SlotList by_age_;
  std::vector<bool> marked_;
  CacheSlot hand_ = SlotList::kEnd;
};

}  // namespace assay
