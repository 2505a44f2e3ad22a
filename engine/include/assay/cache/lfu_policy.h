#pragma once

#include <cstdint>
#include <vector>

#include "assay/cache/slot_list.h"

namespace assay {

/// Evicts the entry with the fewest uses since it was inserted, and the least recently used among
/// equals. Entries stay sorted that way in one list. Those with the same count form a run whose end
/// is known, so a hit moves its entry straight to its new place.
class LfuPolicy {
 public:
  explicit LfuPolicy(size_t /*capacity*/) {}

  void on_get(CacheSlot slot) {
    const Run run = runs_[run_of_[slot]];
    const CacheSlot run_end = run.last == slot ? order_.previous(slot) : run.last;
    on_remove(slot);
    place(slot, run.uses + 1, run_end);
  }

  void on_insert(CacheSlot slot) {
    // With a run to spare for every slot, a hit never has to allocate one.
    while (runs_.size() <= slot) {
      spare_runs_.push_back(runs_.size());
      runs_.emplace_back();
      run_of_.emplace_back();
    }
    place(slot, 1, SlotList::kEnd);
  }

  void on_remove(CacheSlot slot) {
    const size_t run = run_of_[slot];
    if (runs_[run].last == slot) {
      const CacheSlot before = order_.previous(slot);
      runs_[run].last = before;
      if (before == SlotList::kEnd || run_of_[before] != run) spare_runs_.push_back(run);
    }
    order_.erase(slot);
  }

  std::optional<CacheSlot> evict() {
    if (order_.empty()) return std::nullopt;
    const CacheSlot victim = order_.front();
    on_remove(victim);
    return victim;
  }

 private:
  struct Run {
    uint64_t uses = 0;
    CacheSlot last = SlotList::kEnd;
  };

  // Ends the run for `uses` with `slot`. `last_with_fewer` is the entry just before that run.
  void place(CacheSlot slot, uint64_t uses, CacheSlot last_with_fewer) {
    const CacheSlot first = order_.next(last_with_fewer);
    const bool exists = first != SlotList::kEnd && runs_[run_of_[first]].uses == uses;
    const size_t run = exists ? run_of_[first] : *spare_runs_.pop_front();
    order_.insert_after(exists ? runs_[run].last : last_with_fewer, slot);
    runs_[run] = {uses, slot};
    run_of_[slot] = run;
  }

  SlotList order_;
  std::vector<Run> runs_;
  std::vector<size_t> run_of_;
  SlotList spare_runs_;
};

}  // namespace assay
