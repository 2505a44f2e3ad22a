#pragma once

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "assay/cache/lru_policy.h"
#include "assay/cache/resident_set.h"
#include "assay/core/timing.h"

namespace assay {

/// Builds each value once and keeps it within a limit. Safe from many threads.
///
/// A key may be looked up as any type `Lookup` for which `Hash()(lookup)` is the key's hash,
/// `Equal()(key, lookup)` compares the two, and `Key(lookup)` makes the key, which happens only on
/// a miss. A hit allocates nothing.
///
/// A value's size is its `bytes()` just after it is built, or its `sizeof` if it has no such
/// member. One that is past the byte limit on its own is returned but not stored, and evicts
/// nothing. Its cost is likewise its `build_ms()`, or else the time that its builder took.
/// Values live as long as a caller holds them, and are destroyed outside the lock.
template <class Key, class Value, EvictionHooks Policy = LruPolicy, class Hash = std::hash<Key>,
          class Equal = std::equal_to<>>
class ConcurrentCache {
 public:
  using Pointer = std::shared_ptr<const Value>;

  explicit ConcurrentCache(CacheLimit limit)
    requires EvictionPolicy<Policy>
      : residents_(limit, limit.entries) {}
  ConcurrentCache(CacheLimit limit, Policy policy) : residents_(limit, std::move(policy)) {}

  /// The stored value, or else the result of `build()` or `build(const Key&)`, which returns a
  /// Value or a smart pointer to one. The builder runs unlocked, and may use the cache for other
  /// keys. Threads that ask for the key meanwhile wait and share the result. If the builder throws,
  /// only its own caller gets the exception, and one of the waiting threads builds in its place.
  ///
  /// Throws an Error, and stores nothing, if the builder returns null or asks for its own key, or
  /// if the policy evicts a slot that holds no entry.
  template <class Lookup, class Build>
  Pointer get_or_build(const Lookup& key, const Build& build) {
    const size_t hash = hash_(key);
    Lock lock(mutex_);
    while (true) {
      if (const auto slot = find_resident(hash, key)) {
        const Pointer& value = residents_.use(*slot);
        ++requests_.hits;
        return value;
      }
      const auto flight = find_flight(hash, key);
      if (flight == flights_.end()) return build_and_store(lock, hash, key, build);
      if (Pointer value = wait_for(**flight, lock)) {
        ++requests_.hits;
        if (const auto slot = find_resident(hash, key)) residents_.use(*slot);
        return value;
      }
    }
  }

  /// False while the key is still being built. Neither the policy nor the statistics notice.
  template <class Lookup>
  bool contains_key(const Lookup& key) const {
    const size_t hash = hash_(key);
    const Lock lock(mutex_);
    return find_resident(hash, key).has_value();
  }

  /// Returns whether the key was stored. A build of it that is under way still serves the threads
  /// that have already asked, but is not stored, and the next request builds afresh.
  template <class Lookup>
  bool remove(const Lookup& key) {
    const size_t hash = hash_(key);
    std::optional<Entry> removed;
    const Lock lock(mutex_);
    if (const auto flight = find_flight(hash, key); flight != flights_.end()) {
      flights_.erase(flight);
    }
    if (const auto slot = find_resident(hash, key)) removed.emplace(residents_.remove(*slot));
    return removed.has_value();
  }

  /// Removes every key, as remove() does. The counts of hits, misses and evictions carry on.
  void clear() {
    std::vector<Entry> removed;
    const Lock lock(mutex_);
    flights_.clear();
    for (CacheSlot slot = 0; slot < residents_.table().slot_count(); ++slot) {
      if (residents_.table().holds(slot)) removed.push_back(residents_.remove(slot));
    }
  }

  /// The stored keys, in no particular order.
  std::vector<Key> keys() const {
    std::vector<Key> stored;
    const Lock lock(mutex_);
    for (CacheSlot slot = 0; slot < residents_.table().slot_count(); ++slot) {
      if (residents_.table().holds(slot)) stored.push_back(residents_.table()[slot].key);
    }
    return stored;
  }

  /// Has `observer` called, unlocked, with each key that is evicted. Set it before
  /// other threads use the cache.
  void observe_evictions(std::function<void(const Key&)> observer) {
    eviction_observer_ = std::move(observer);
  }

  CacheStatistics statistics() const {
    const Lock lock(mutex_);
    return residents_.complete(requests_);
  }

  CacheLimit limit() const {
    const Lock lock(mutex_);
    return residents_.limit();
  }

  /// Evicts at once whatever no longer fits. The policy keeps what it has learnt.
  void set_limit(CacheLimit limit) {
    std::vector<Entry> evicted;
    Lock lock(mutex_);
    residents_.set_limit(limit, evicted);
    lock.unlock();
    report_evictions(evicted);
  }

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Entry = typename ResidentSet<Key, Value, Policy>::Entry;

  struct Outcome {
    bool ready = false;
    Pointer value;  // Null if the build failed.
  };

  // A build under way. It lives on the building thread's stack.
  struct Flight {
    size_t hash;
    const Key& key;
    std::thread::id builder = std::this_thread::get_id();
    std::shared_ptr<Outcome> outcome = nullptr;  // Made by the first thread to wait.
  };

  template <class Lookup>
  std::optional<CacheSlot> find_resident(size_t hash, const Lookup& key) const {
    return residents_.table().find(hash,
                                   [&](const Entry& entry) { return equal_(entry.key, key); });
  }

  // There are only as many flights as building threads, so a scan is quickest.
  template <class Lookup>
  auto find_flight(size_t hash, const Lookup& key) {
    return std::ranges::find_if(flights_, [&](const Flight* flight) {
      return flight->hash == hash && equal_(flight->key, key);
    });
  }

  Pointer wait_for(Flight& flight, Lock& lock) {
    if (flight.builder == std::this_thread::get_id()) {
      throw Error("a builder asked the cache for the key that it is building");
    }
    if (!flight.outcome) flight.outcome = std::make_shared<Outcome>();
    const std::shared_ptr<Outcome> outcome = flight.outcome;
    landed_.wait(lock, [&] { return outcome->ready; });
    return outcome->value;
  }

  // Wakes the flight's waiters. Returns false if its key was removed meanwhile.
  bool land(Flight& flight, const Pointer& value, double build_ms) {
    requests_.build_ms += build_ms;
    if (flight.outcome) {
      *flight.outcome = {true, value};
      landed_.notify_all();
    }
    return std::erase(flights_, &flight) > 0;
  }

  template <class Lookup, class Build>
  Pointer build_and_store(Lock& held, size_t hash, const Lookup& key, const Build& build) {
    Entry entry{Key(key), nullptr};
    Flight flight{hash, entry.key};
    flights_.push_back(&flight);
    ++requests_.misses;
    held.unlock();

    const Stopwatch stopwatch;
    try {
      fill(entry, build);
    } catch (...) {
      const Lock lock(mutex_);
      land(flight, nullptr, stopwatch.elapsed_ms());
      throw;
    }
    const double build_ms = stopwatch.elapsed_ms();

    Pointer value = entry.value;
    CacheMiss miss{hash, entry.bytes, build_ms};
    if constexpr (requires { value->build_ms(); }) miss.build_ms = value->build_ms();
    std::vector<Entry> evicted;
    {
      const Lock lock(mutex_);
      if (land(flight, value, build_ms)) residents_.admit(miss, entry, evicted);
    }
    report_evictions(evicted);
    return value;
  }

  void report_evictions(const std::vector<Entry>& evicted) const {
    if (!eviction_observer_) return;
    for (const Entry& gone : evicted) eviction_observer_(gone.key);
  }

  template <class Build>
  static void fill(Entry& entry, const Build& build) {
    if constexpr (std::invocable<const Build&>) {
      entry.value = share(build());
    } else {
      entry.value = share(build(std::as_const(entry.key)));
    }
    if (!entry.value) throw Error("a cache's builder returned a null pointer");
    if constexpr (requires { entry.value->bytes(); }) {
      entry.bytes = static_cast<size_t>(entry.value->bytes());
    } else {
      entry.bytes = sizeof(Value);
    }
  }

  template <class Built>
  static Pointer share(Built&& built) {
    if constexpr (std::convertible_to<Built, Pointer>) {
      return std::forward<Built>(built);
    } else {
      return std::make_shared<const Value>(std::forward<Built>(built));
    }
  }

  [[no_unique_address]] Hash hash_;
  [[no_unique_address]] Equal equal_;
  std::function<void(const Key&)> eviction_observer_;

  mutable std::mutex mutex_;  // Guards all below.
  std::condition_variable landed_;
  ResidentSet<Key, Value, Policy> residents_;
  std::vector<Flight*> flights_;
  CacheStatistics requests_;
};

}  // namespace assay
