#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "assay/cache/eviction_policy.h"

namespace assay {

/// A hash table that gives each item a dense slot, which stays the same until the item is taken.
/// The caller supplies hashes and compares items, so it can search without making an Item.
template <class Item>
class SlotTable {
 public:
  size_t size() const { return size_; }
  /// Every slot in use is below this.
  size_t slot_count() const { return cells_.size(); }
  bool holds(CacheSlot slot) const { return slot < cells_.size() && cells_[slot].item; }
  Item& operator[](CacheSlot slot) { return *cells_[slot].item; }
  const Item& operator[](CacheSlot slot) const { return *cells_[slot].item; }

  /// The slot of an item that has this hash and for which `matches(item)` is true.
  template <class Matches>
  std::optional<CacheSlot> find(size_t hash, const Matches& matches) const {
    for (CacheSlot slot = chains_[chain_of(hash)]; slot != kNone; slot = cells_[slot].next) {
      if (cells_[slot].hash == hash && matches(*cells_[slot].item)) return slot;
    }
    return std::nullopt;
  }

  CacheSlot insert(size_t hash, Item&& item) {
    if (kChainsPerItem * size_ >= chains_.size()) grow();
    if (first_free_ == kNone) {
      cells_.emplace_back();
      first_free_ = cells_.size() - 1;
    }
    const CacheSlot slot = first_free_;
    Cell& cell = cells_[slot];
    cell.item.emplace(std::move(item));
    cell.hash = hash;
    first_free_ = cell.next;
    link(slot);
    ++size_;
    return slot;
  }

  Item take(CacheSlot slot) {
    Cell& cell = cells_[slot];
    Item item = std::move(*cell.item);
    cell.item.reset();
    CacheSlot* leads_here = &chains_[chain_of(cell.hash)];
    while (*leads_here != slot) leads_here = &cells_[*leads_here].next;
    *leads_here = cell.next;
    cell.next = std::exchange(first_free_, slot);
    --size_;
    return item;
  }

 private:
  static constexpr CacheSlot kNone = std::numeric_limits<CacheSlot>::max();
  // Most searches for an absent item then meet an empty chain.
  static constexpr size_t kChainsPerItem = 2;
  // 2^64 over the golden ratio. It spreads weak hashes, such as std::hash of an integer.
  static constexpr uint64_t kSpread = 0x9e3779b97f4a7c15;

  struct Cell {
    size_t hash = 0;
    CacheSlot next = kNone;  // In its chain, or among the free cells.
    std::optional<Item> item;
  };

  size_t chain_of(size_t hash) const { return (hash * kSpread) >> (64 - chain_bits_); }

  void link(CacheSlot slot) {
    cells_[slot].next = std::exchange(chains_[chain_of(cells_[slot].hash)], slot);
  }

  void grow() {
    chains_ = std::vector<CacheSlot>(2 * chains_.size(), kNone);
    ++chain_bits_;
    for (CacheSlot slot = 0; slot < cells_.size(); ++slot) {
      if (holds(slot)) link(slot);
    }
  }

  int chain_bits_ = 1;
  std::vector<CacheSlot> chains_ = {kNone, kNone};
  std::vector<Cell> cells_;
  CacheSlot first_free_ = kNone;
  size_t size_ = 0;
};

}  // namespace assay
