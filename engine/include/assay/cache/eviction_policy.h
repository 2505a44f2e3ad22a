#pragma once

#include <concepts>
#include <cstddef>
#include <optional>

#include "assay/cache/cache_limit.h"

namespace assay {

/// Names a resident entry. Slots count from 0 and are reused, so they suit an array's index.
using CacheSlot = size_t;

/// What a policy evicts to have the cache not store the value that it is making room for.
inline constexpr CacheSlot kIncomingValue = static_cast<CacheSlot>(-2);

/// A value that has just been built, and is about to be stored.
struct CacheMiss {
  size_t key_hash = 0;
  size_t bytes = 0;
  double build_ms = 0;
};

/// What a cache tells and asks its policy. Calls come one at a time, under the cache's lock.
///  - A hit calls `on_get(slot)`.
///  - A miss, once its value is built, calls `on_miss(key_hash)` if the policy has one, then
///    `evict()` for as long as the value does not fit, then `on_insert(slot)`. A value too large
///    to store stops after `on_miss`. A policy that weighs values takes a CacheMiss there.
///  - `on_limit(limit)`, if the policy has one, is called when the cache is made and whenever its
///    limit changes, before any eviction.
///  - `evict()` forgets a resident slot and returns it, or returns nothing to let the cache grow.
///  - `on_remove(slot)` reports an entry that the cache's user removed, never an evicted one.
template <class Policy>
concept EvictionHooks = requires(Policy policy, CacheSlot slot) {
  policy.on_get(slot);
  policy.on_insert(slot);
  policy.on_remove(slot);
  { policy.evict() } -> std::convertible_to<std::optional<CacheSlot>>;
};

/// A policy that a cache can build for itself from its capacity in entries (0 for no limit).
template <class Policy>
concept EvictionPolicy = EvictionHooks<Policy> && std::constructible_from<Policy, size_t>;

/// Calls the policy's `on_miss`, if it has one.
template <EvictionHooks Policy>
void report_miss(Policy& policy, [[maybe_unused]] const CacheMiss& miss) {
  if constexpr (requires { policy.on_miss(miss.key_hash); }) {
    policy.on_miss(miss.key_hash);
  } else if constexpr (requires { policy.on_miss(miss); }) {
    policy.on_miss(miss);
  }
}

/// Calls the policy's `on_limit`, if it has one.
template <EvictionHooks Policy>
void report_limit(Policy& policy, [[maybe_unused]] CacheLimit limit) {
  if constexpr (requires { policy.on_limit(limit); }) policy.on_limit(limit);
}

}  // namespace assay
