#include "assay/cache/belady_policy.h"

#include <limits>

#include "assay/cache/slot_table.h"
#include "assay/core/error.h"

namespace assay {
namespace {

constexpr size_t kNeverUsedAgain = std::numeric_limits<size_t>::max();

}  // namespace

BeladyPolicy::BeladyPolicy(std::span<const size_t> trace)
    : next_use_of_request_(trace.size(), kNeverUsedAgain),
      awaited_requests_(trace.size()),
      slot_awaiting_(trace.size()) {
  SlotTable<size_t> last_use;
  for (size_t request = 0; request < trace.size(); ++request) {
    if (const auto seen = last_use.find(trace[request], [](size_t) { return true; })) {
      next_use_of_request_[std::exchange(last_use[*seen], request)] = request;
    } else {
      last_use.insert(trace[request], size_t{request});
    }
  }
}

void BeladyPolicy::on_get(CacheSlot slot) {
  incoming_next_use_ = take_next_use();
  on_remove(slot);
  on_insert(slot);
}

void BeladyPolicy::on_miss(size_t /*key_hash*/) { incoming_next_use_ = take_next_use(); }

void BeladyPolicy::on_insert(CacheSlot slot) {
  if (slot >= next_use_of_slot_.size()) next_use_of_slot_.resize(slot + 1);
  never_used_again_.reserve_for(slot);
  next_use_of_slot_[slot] = incoming_next_use_;
  if (incoming_next_use_ == kNeverUsedAgain) {
    never_used_again_.push_back(slot);
  } else {
    awaited_requests_.insert(incoming_next_use_);
    slot_awaiting_[incoming_next_use_] = slot;
  }
}

void BeladyPolicy::on_remove(CacheSlot slot) {
  if (next_use_of_slot_[slot] == kNeverUsedAgain) {
    never_used_again_.erase(slot);
  } else {
    awaited_requests_.erase(next_use_of_slot_[slot]);
  }
}

std::optional<CacheSlot> BeladyPolicy::evict() {
  if (!never_used_again_.empty() || awaited_requests_.empty()) return never_used_again_.pop_front();
  const size_t furthest = awaited_requests_.largest();
  awaited_requests_.erase(furthest);
  return slot_awaiting_[furthest];
}

size_t BeladyPolicy::take_next_use() {
  if (requests_seen_ == next_use_of_request_.size()) {
    throw Error(fmt::format("Belady's policy was built for {} requests, and was given more",
                            requests_seen_));
  }
  return next_use_of_request_[requests_seen_++];
}

}  // namespace assay
