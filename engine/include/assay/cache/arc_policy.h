#pragma once

#include <algorithm>
#include <vector>

#include "assay/cache/slot_list.h"
#include "assay/cache/slot_table.h"

namespace assay {

/// The adaptive replacement cache (Megiddo and Modha, FAST 2003). Entries used once and entries
/// used again are two LRU lists. Each list remembers the hashes of keys that it lost, its ghosts,
/// and a miss on a ghost moves the target split in that list's favour.
///
/// The paper's cache size c is taken to be the number of residents. That is the same thing in a
/// cache bounded by entries, and it also has a meaning under a byte limit or after removals: an
/// insertion never leaves more ghosts than residents. A removed entry leaves no ghost.
class ArcPolicy {
 public:
  explicit ArcPolicy(size_t /*capacity*/) {}

  void on_get(CacheSlot slot) {
    on_remove(slot);
    entries_[slot].reused = true;
    reused_.residents.push_back(slot);
  }

  void on_miss(size_t key_hash) {
    const auto ghost = ghosts_.find(key_hash, [](const Entry&) { return true; });
    incoming_ = {key_hash, ghost.has_value()};
    incoming_was_reused_ = ghost && ghosts_[*ghost].reused;
    if (!ghost) return;
    SlotList& own = side(incoming_was_reused_).ghosts;
    const SlotList& other = side(!incoming_was_reused_).ghosts;
    const double step = std::max(1.0, static_cast<double>(other.size()) / own.size());
    once_target_ = std::clamp<double>(once_target_ + (incoming_was_reused_ ? -step : step), 0,
                                      resident_count());
    own.erase(*ghost);
    ghosts_.take(*ghost);
  }

  std::optional<CacheSlot> evict() {
    const auto once = static_cast<double>(once_.residents.size());
    const bool over_target = once > once_target_ || (incoming_was_reused_ && once == once_target_);
    Side& loser = (once > 0 && over_target) || reused_.residents.empty() ? once_ : reused_;
    const std::optional<CacheSlot> victim = loser.residents.pop_front();
    if (victim) {
      const Entry& entry = entries_[*victim];
      loser.ghosts.push_back(ghosts_.insert(entry.key_hash, Entry(entry)));
    }
    return victim;
  }

  void on_insert(CacheSlot slot) {
    if (slot >= entries_.size()) entries_.resize(slot + 1);
    entries_[slot] = incoming_;
    reused_.residents.reserve_for(slot);
    side(incoming_.reused).residents.push_back(slot);

    const size_t c = resident_count();
    once_target_ = std::min<double>(once_target_, c);
    while (once_.residents.size() + once_.ghosts.size() > c) forget_oldest_ghost(once_);
    while (ghosts_.size() > c) forget_oldest_ghost(reused_);
  }

  void on_remove(CacheSlot slot) { side(entries_[slot].reused).residents.erase(slot); }

  size_t ghost_count() const { return ghosts_.size(); }

 private:
  struct Entry {
    size_t key_hash = 0;
    bool reused = false;
  };
  struct Side {
    SlotList residents;
    SlotList ghosts;  // Slots of ghosts_.
  };

  Side& side(bool reused) { return reused ? reused_ : once_; }
  size_t resident_count() const { return once_.residents.size() + reused_.residents.size(); }
  void forget_oldest_ghost(Side& owner) { ghosts_.take(*owner.ghosts.pop_front()); }

  Side once_;               // The paper's T1 and B1.
  Side reused_;             // T2 and B2.
  double once_target_ = 0;  // p.
  std::vector<Entry> entries_;
  SlotTable<Entry> ghosts_;
  Entry incoming_;
  bool incoming_was_reused_ = false;  // It was found in B2.
};

}  // namespace assay
