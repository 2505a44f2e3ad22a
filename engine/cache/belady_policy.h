#pragma once

#include <span>
#include <vector>

#include "assay/cache/bit_tree.h"
#include "assay/cache/slot_list.h"

namespace assay {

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
