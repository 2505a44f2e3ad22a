#include "assay/cache/belady_policy.h"

#include <limits>

#include "assay/cache/slot_table.h"
#include "assay/core/error.h"

namespace assay {
namespace {

constexpr size_t kNeverUsedAgain = std::numeric_limits<size_t>::max();

}  // namespace

BeladyPolicy::BeladyPolicy(std::span<const size_t> trace)
    : next_use_of_request_(trace.size(), kNeverUsedAgain) {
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
  const size_t next_use = take_next_use();
  auto node = by_next_use_.extract({std::exchange(next_use_of_slot_[slot], next_use), slot});
  node.value().first = next_use;
  by_next_use_.insert(std::move(node));
}

void BeladyPolicy::on_miss(size_t /*key_hash*/) { incoming_next_use_ = take_next_use(); }

void BeladyPolicy::on_insert(CacheSlot slot) {
  if (slot >= next_use_of_slot_.size()) next_use_of_slot_.resize(slot + 1);
  next_use_of_slot_[slot] = incoming_next_use_;
  by_next_use_.emplace_hint(by_next_use_.end(), incoming_next_use_, slot);
}

void BeladyPolicy::on_remove(CacheSlot slot) {
  by_next_use_.erase({next_use_of_slot_[slot], slot});
}

std::optional<CacheSlot> BeladyPolicy::evict() {
  if (by_next_use_.empty()) return std::nullopt;
  return by_next_use_.extract(std::prev(by_next_use_.end())).value().second;
}

size_t BeladyPolicy::take_next_use() {
  if (requests_seen_ == next_use_of_request_.size()) {
    throw Error(fmt::format("Belady's policy was built for {} requests, and was given more",
                            requests_seen_));
  }
  return next_use_of_request_[requests_seen_++];
}

}  // namespace assay
