#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "assay/cache/slot_list.h"

namespace assay {

/// A set of integers below a bound, which finds its largest member quickly. Each level has a bit
/// for every word of the level below that is not zero, so a million integers take four levels.
class BitTree {
 public:
  explicit BitTree(size_t bound) {
    do {
      bound = bound / kWordBits + 1;
      levels_.emplace_back(bound);
    } while (bound > 1);
  }

  bool empty() const { return levels_.back().front() == 0; }

  void insert(size_t member) {
    for (std::vector<uint64_t>& level : levels_) {
      level[member / kWordBits] |= bit_of(member);
      member /= kWordBits;
    }
  }

  void erase(size_t member) {
    for (std::vector<uint64_t>& level : levels_) {
      uint64_t& word = level[member / kWordBits];
      word &= ~bit_of(member);
      if (word != 0) return;
      member /= kWordBits;
    }
  }

  /// The set must not be empty.
  size_t largest() const {
    size_t member = 0;
    for (size_t level = levels_.size(); level-- > 0;) {
      member = member * kWordBits + std::bit_width(levels_[level][member]) - 1;
    }
    return member;
  }

 private:
  static constexpr size_t kWordBits = 64;
  static uint64_t bit_of(size_t member) { return uint64_t{1} << (member % kWordBits); }

  std::vector<std::vector<uint64_t>> levels_;
};

/// The oracle (Belady, 1966): evicts the entry whose next use is furthest away. With entries of one
/// size, no policy has more hits.
///
/// The cache must be asked for exactly the given trace, in order, with builders that do not throw.
/// A request past its end throws an Error.
class BeladyPolicy {
 public:
  /// One number for each request, equal where the keys are equal.
  explicit BeladyPolicy(std::span<const size_t> trace);

  void on_get(CacheSlot slot);
  void on_miss(size_t key_hash);
  void on_insert(CacheSlot slot);
  void on_remove(CacheSlot slot);
  std::optional<CacheSlot> evict();

 private:
  size_t take_next_use();

  std::vector<size_t> next_use_of_request_;
  size_t requests_seen_ = 0;
  size_t incoming_next_use_ = 0;
  std::vector<size_t> next_use_of_slot_;
  SlotList never_used_again_;
  BitTree awaited_requests_;  // The next uses of all other residents.
  std::vector<CacheSlot> slot_awaiting_;
};

}  // namespace assay
