#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "assay/cache/cache_limit.h"
#include "assay/cache/slot_table.h"
#include "assay/core/error.h"

namespace assay {

/// The single-threaded heart of ConcurrentCache: the stored entries, kept within a limit by a
/// policy. Entries that leave are handed to the caller, who destroys them once it has unlocked.
template <class Key, class Value, EvictionHooks Policy>
class ResidentSet {
 public:
  struct Entry {
    Key key;
    std::shared_ptr<const Value> value;
    size_t bytes = 0;
  };

  template <class PolicyArgument>
  ResidentSet(CacheLimit limit, PolicyArgument&& argument)
      : limit_(limit), policy_(std::forward<PolicyArgument>(argument)) {
    report_limit(policy_, limit);
  }

  CacheLimit limit() const { return limit_; }
  const SlotTable<Entry>& table() const { return table_; }

  /// A hit.
  const std::shared_ptr<const Value>& use(CacheSlot slot) {
    policy_.on_get(slot);
    return table_[slot].value;
  }

  /// A miss. Moves from `entry` unless it is too large to store, or is turned away.
  void admit(const CacheMiss& miss, Entry& entry, std::vector<Entry>& evicted) {
    report_miss(policy_, miss);
    if (!limit_.allows(1, entry.bytes)) {
      ++oversized_;
      return;
    }
    if (!make_room(1, entry.bytes, evicted)) return;
    const CacheSlot slot = table_.insert(miss.key_hash, std::move(entry));
    bytes_ += table_[slot].bytes;
    try {
      policy_.on_insert(slot);
    } catch (...) {
      take(slot);
      throw;
    }
  }

  void set_limit(CacheLimit limit, std::vector<Entry>& evicted) {
    limit_ = limit;
    report_limit(policy_, limit);
    make_room(0, 0, evicted);
  }

  Entry remove(CacheSlot slot) {
    policy_.on_remove(slot);
    return take(slot);
  }

  /// `requests` with the fields that are counted here filled in.
  CacheStatistics complete(CacheStatistics requests) const {
    requests.evictions = evictions_;
    requests.oversized = oversized_;
    requests.entries = static_cast<int64_t>(table_.size());
    requests.bytes = static_cast<int64_t>(bytes_);
    return requests;
  }

 private:
  // False if the policy turns the new value away.
  bool make_room(size_t entries, size_t bytes, std::vector<Entry>& evicted) {
    while (!limit_.allows(table_.size() + entries, bytes_ + bytes)) {
      const std::optional<CacheSlot> victim = policy_.evict();
      if (!victim || *victim == kIncomingValue) return !victim;
      if (!table_.holds(*victim)) {
        throw Error(fmt::format(
            "the eviction policy chose slot {}, which holds no entry: evict() must return a slot "
            "given to on_insert(), and not evicted or removed since",
            *victim));
      }
      evicted.push_back(take(*victim));
      ++evictions_;
    }
    return true;
  }

  Entry take(CacheSlot slot) {
    bytes_ -= table_[slot].bytes;
    return table_.take(slot);
  }

  CacheLimit limit_;
  Policy policy_;
  SlotTable<Entry> table_;
  size_t bytes_ = 0;
  int64_t evictions_ = 0;
  int64_t oversized_ = 0;
};

}  // namespace assay
