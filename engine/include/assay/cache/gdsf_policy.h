#pragma once

#include <algorithm>
#include <cstdint>
#include <set>
#include <tuple>
#include <vector>

#include "assay/cache/eviction_policy.h"

namespace assay {

/// GreedyDual-Size-Frequency (Cherkasova, 1998), the one policy here that knows what a miss costs.
/// It evicts the entry that saves the least build time for the room that it takes: its uses, times
/// its cost, over its weight. Each use adds the priority of the latest victim to that, so an entry
/// that was popular long ago falls behind. Under a byte limit a new value competes too, so that a
/// large one cannot flush many small ones. A request takes logarithmic time.
class GdsfPolicy {
 public:
  explicit GdsfPolicy(size_t capacity) : limit_{capacity} {}

  void on_limit(CacheLimit limit) {
    limit_ = limit;
    incoming_.reset();
  }

  void on_get(CacheSlot slot) {
    // Reusing the node saves allocating another.
    auto node = by_priority_.extract(entries_[slot].rank);
    node.value() = count_use(entries_[slot], slot);
    by_priority_.insert(std::move(node));
  }

  void on_miss(const CacheMiss& miss) { count_use(incoming_.emplace(Entry{miss}), kIncomingValue); }

  void on_insert(CacheSlot slot) {
    if (slot >= entries_.size()) entries_.resize(slot + 1);
    entries_[slot] = *incoming_;
    std::get<kSlot>(entries_[slot].rank) = slot;
    by_priority_.insert(entries_[slot].rank);
  }

  void on_remove(CacheSlot slot) { by_priority_.erase(entries_[slot].rank); }

  std::optional<CacheSlot> evict() {
    if (by_priority_.empty()) return std::nullopt;
    const bool turns_away =
        incoming_ && is_weighed_in_bytes(*incoming_) && incoming_->rank < *by_priority_.begin();
    const Rank least =
        turns_away ? incoming_->rank : by_priority_.extract(by_priority_.begin()).value();
    last_evicted_ = std::max(last_evicted_, std::get<kPriority>(least));
    return std::get<kSlot>(least);
  }

 private:
  // Among equal priorities, the least recently used goes first.
  using Rank = std::tuple<double, uint64_t, CacheSlot>;
  static constexpr size_t kPriority = 0;
  static constexpr size_t kSlot = 2;
  struct Entry {
    CacheMiss built{};
    double uses = 0;
    Rank rank{};
  };

  bool is_weighed_in_bytes(const Entry& entry) const {
    return limit_.bytes > 0 && limit_.weight_of(entry.built.bytes) == entry.built.bytes;
  }

  Rank count_use(Entry& entry, CacheSlot slot) {
    constexpr double kNsPerMs = 1e6;
    const double saved_ns = ++entry.uses * (entry.built.build_ms * kNsPerMs);
    const auto weight = static_cast<double>(limit_.weight_of(entry.built.bytes));
    return entry.rank = {last_evicted_ + saved_ns / weight, ++clock_, slot};
  }

  CacheLimit limit_;
  std::optional<Entry> incoming_;
  std::vector<Entry> entries_;
  std::set<Rank> by_priority_;
  double last_evicted_ = 0;
  uint64_t clock_ = 0;
};

}  // namespace assay
