// The paper leaves the sketch and the moments of counting open. These are libCacheSim's choices,
// down to its seeds, so that hit counts can be checked against that library's.
#include "assay/cache/tinylfu_policy.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace assay {
namespace {

constexpr double kWindowShare = 0.01;
constexpr double kProbationShare = 0.2;  // Of the main cache.
constexpr double kSketchError = 1e-3;    // The chance that a new key seems to have been counted.
constexpr size_t kHitsPerKeyToHalve = 32;
constexpr std::array<uint64_t, 2> kSketchSeeds{0x12345678, 0x12344321};

// A limit says little of how many entries will come if it is in bytes, or is huge. The sketch then
// starts at one of these sizes, and grows with the cache.
constexpr size_t kFirstKeysUnderBytes = 256;
constexpr size_t kMostFirstKeys = 1 << 14;

size_t part_of(size_t whole, double share) {
  return static_cast<size_t>(share * static_cast<double>(whole));
}

}  // namespace

void TinyLfuPolicy::on_limit(CacheLimit limit) {
  queues_.set_limit(limit);
  // With no room for one entry there, the main cache would never be full and admit everything.
  room_[Window] =
      std::min(limit.total_weight(),
               std::max(part_of(limit.total_weight(), kWindowShare), limit.weight_of(0)));
  main_room_ = limit.total_weight() - room_[Window];
  room_[Probation] = part_of(main_room_, kProbationShare);
  room_[Protected] = part_of(main_room_, 1 - kProbationShare);
  if (!key_hashes_.empty()) return;  // A new size would lose the counts.
  const size_t main_entries = limit.entries - part_of(limit.entries, kWindowShare);
  size_sketch(main_entries == 0 ? kFirstKeysUnderBytes : std::min(main_entries, kMostFirstKeys));
}

void TinyLfuPolicy::on_get(CacheSlot slot) {
  if (queues_.queue_of(slot) == Window) return queues_.move(slot, Window);
  if (queues_.queue_of(slot) == Surplus) {
    queues_.move(slot, Window);
    return count(slot);
  }
  queues_.move(slot, Protected);
  while (queues_.weight(Protected) > room_[Protected]) {
    queues_.move(queues_.front(Protected), Probation);
    // A hit cannot evict, so these wait for the next miss.
    while (queues_.weight(Probation) > room_[Probation]) {
      queues_.move(queues_.front(Probation), Surplus);
    }
  }
  count(slot);
  if (++hits_since_halving_ < kHitsPerKeyToHalve * sketched_keys_) return;
  hits_since_halving_ = 0;
  for (uint32_t& counter : counters_) counter /= 2;
}

void TinyLfuPolicy::on_insert(CacheSlot slot) {
  if (slot >= key_hashes_.size()) key_hashes_.resize(slot + 1);
  if (slot >= 2 * sketched_keys_) size_sketch(2 * slot);
  key_hashes_[slot] = incoming_.key_hash;
  queues_.add(slot, incoming_.bytes, Window);
  count(slot);
}

std::optional<CacheSlot> TinyLfuPolicy::evict() {
  std::optional<CacheSlot> victim;
  while (!victim && queues_.size(Window) > 0 && queues_.size(Surplus) == 0) {
    const CacheSlot candidate = queues_.front(Window);
    if (main_weight() + queues_.weight_of(candidate) > main_room_) {
      victim = main_victim();
      if (!victim || frequency(candidate) <= frequency(*victim)) victim = candidate;
      queues_.erase(*victim);
    }
    if (victim != candidate) move_to_main(candidate);
    count(candidate);
  }
  if (victim) return victim;
  victim = main_victim();
  if (victim) queues_.erase(*victim);
  return victim;
}

std::optional<CacheSlot> TinyLfuPolicy::main_victim() const {
  for (const Queue queue : {Surplus, Probation, Protected}) {
    if (queues_.size(queue) > 0) return queues_.front(queue);
  }
  return std::nullopt;
}

void TinyLfuPolicy::move_to_main(CacheSlot slot) {
  const auto fits = [&](Queue queue) {
    return queues_.weight(queue) + queues_.weight_of(slot) <= room_[queue];
  };
  queues_.move(slot, !fits(Probation) && fits(Protected) ? Protected : Probation);
}

void TinyLfuPolicy::size_sketch(size_t keys) {
  const double per_key = -std::log(kSketchError) / (std::numbers::ln2 * std::numbers::ln2);
  counters_.assign(static_cast<size_t>(std::ceil(per_key * static_cast<double>(keys))), 0);
  sketched_keys_ = keys;
}

auto TinyLfuPolicy::counters_of(CacheSlot slot) const -> std::array<size_t, kCountersPerKey> {
  const uint64_t key = key_hashes_[slot];
  auto hash = static_cast<uint32_t>(XXH64(&key, sizeof(key), kSketchSeeds[0]));
  const auto step = static_cast<uint32_t>(XXH64(&key, sizeof(key), kSketchSeeds[1]));
  std::array<size_t, kCountersPerKey> places{};
  for (size_t& place : places) place = std::exchange(hash, hash + step) % counters_.size();
  return places;
}

void TinyLfuPolicy::count(CacheSlot slot) {
  for (const size_t place : counters_of(slot)) ++counters_[place];
}

uint32_t TinyLfuPolicy::frequency(CacheSlot slot) const {
  uint32_t least = UINT32_MAX;
  for (const size_t place : counters_of(slot)) least = std::min(least, counters_[place]);
  return least;
}

}  // namespace assay
