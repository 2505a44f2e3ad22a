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
  size_t size() const { return cells_.size() - free_slots_.size(); }
  /// Every slot in use is below this.
  size_t slot_count() const { return cells_.size(); }
  bool holds(CacheSlot slot) const { return slot < cells_.size() && cells_[slot].item; }
  Item& operator[](CacheSlot slot) { return *cells_[slot].item; }
  const Item& operator[](CacheSlot slot) const { return *cells_[slot].item; }

  /// The slot of an item that has this hash and for which `matches(item)` is true.
  template <class Matches>
  std::optional<CacheSlot> find(size_t hash, const Matches& matches) const {
    const uint32_t tag = tag_of(hash);
    for (size_t at = home_of(tag); index_[at].slot != kVacant; at = after(at)) {
      if (index_[at].tag != tag) continue;
      const Cell& cell = cells_[index_[at].slot];
      if (cell.hash == hash && matches(*cell.item)) return index_[at].slot;
    }
    return std::nullopt;
  }

  CacheSlot insert(size_t hash, Item&& item) {
    if (kPlacesPerItem * (size() + 1) > index_.size()) grow_index();
    CacheSlot slot = cells_.size();
    if (free_slots_.empty()) {
      cells_.push_back({hash, std::move(item)});
    } else {
      slot = free_slots_.back();
      cells_[slot].item.emplace(std::move(item));
      cells_[slot].hash = hash;
      free_slots_.pop_back();
    }
    add_to_index({tag_of(hash), static_cast<uint32_t>(slot)});
    return slot;
  }

  Item take(CacheSlot slot) {
    Cell& cell = cells_[slot];
    Item item = std::move(*cell.item);
    free_slots_.push_back(slot);
    cell.item.reset();
    size_t at = home_of(tag_of(cell.hash));
    while (index_[at].slot != slot) at = after(at);
    close_gap(at);
    return item;
  }

 private:
  static constexpr uint32_t kVacant = std::numeric_limits<uint32_t>::max();
  // Linear probing stays short while at least half of the index is vacant.
  static constexpr size_t kPlacesPerItem = 2;
  // 2^64 over the golden ratio. It spreads weak hashes, such as std::hash of an integer.
  static constexpr uint64_t kSpread = 0x9e3779b97f4a7c15;

  struct Cell {
    size_t hash = 0;
    std::optional<Item> item;
  };
  // With part of the hash in the index, a search rarely reads a cell that it does not want.
  struct Place {
    uint32_t tag = 0;
    uint32_t slot = kVacant;
  };

  static uint32_t tag_of(size_t hash) { return (hash * kSpread) >> 32; }
  size_t home_of(uint32_t tag) const { return (uint64_t{tag} * index_.size()) >> 32; }
  size_t wrap(size_t at) const { return at & (index_.size() - 1); }
  size_t after(size_t at) const { return wrap(at + 1); }

  void add_to_index(Place place) {
    size_t at = home_of(place.tag);
    while (index_[at].slot != kVacant) at = after(at);
    index_[at] = place;
  }

  // Moves back each later item that a search would no longer reach across the gap.
  void close_gap(size_t gap) {
    for (size_t at = after(gap); index_[at].slot != kVacant; at = after(at)) {
      if (wrap(at - home_of(index_[at].tag)) >= wrap(at - gap)) {
        index_[std::exchange(gap, at)] = index_[at];
      }
    }
    index_[gap] = {};
  }

  void grow_index() {
    for (const Place place : std::exchange(index_, std::vector<Place>(2 * index_.size()))) {
      if (place.slot != kVacant) add_to_index(place);
    }
  }

  std::vector<Place> index_{64};  // Its size is a power of two.
  std::vector<Cell> cells_;
  std::vector<CacheSlot> free_slots_;
};

}  // namespace assay
