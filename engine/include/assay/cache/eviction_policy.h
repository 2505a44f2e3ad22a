#pragma once

#include <concepts>
#include <cstddef>
#include <optional>

namespace assay {

/// Names a resident entry. Slots count from 0 and are reused, so they suit an array's index.
using CacheSlot = size_t;

/// What a cache tells and asks its policy. Calls come one at a time, under the cache's lock.
///  - A hit calls `on_get(slot)`.
///  - A miss, once its value is built, calls `on_miss(key_hash)` if the policy has one, then
///    `evict()` for as long as the value does not fit, then `on_insert(slot)`. A value too large
///    to store stops after `on_miss`.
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
void report_miss(Policy& policy, [[maybe_unused]] size_t key_hash) {
  if constexpr (requires { policy.on_miss(key_hash); }) policy.on_miss(key_hash);
}

}  // namespace assay
