#include "experiments/studies/cache/cache_replay.h"

#include "assay/cache/concurrent_cache.h"

namespace assay {
namespace {

constexpr size_t kRequestsBetweenPolls = 1 << 14;  // A few milliseconds.

struct StandInSkeleton {
  size_t size = 0;
  size_t bytes() const { return size; }
};

}  // namespace

CacheSetting::CacheSetting(const NamedPolicy& chosen, int64_t capacity, int64_t max_bytes)
    : policy(&chosen) {
  if (chosen.evicts) limit = {static_cast<size_t>(capacity), static_cast<size_t>(max_bytes)};
}

AnyPolicy CacheSetting::make_policy(const TraceKeys& keys) const {
  return policy->make(limit.entries, keys.of_request);
}

CacheRun replay_trace(const PreparedTrace& trace, const CacheSetting& setting,
                      std::span<const size_t> bytes_of_key, const Monitor& monitor) {
  ConcurrentCache<size_t, StandInSkeleton, AnyPolicy> cache(setting.limit,
                                                            setting.make_policy(trace.keys));
  const auto weightless = std::make_shared<const StandInSkeleton>();
  const auto build = [&](size_t key) {
    return bytes_of_key.empty() ? weightless
                                : std::make_shared<const StandInSkeleton>(bytes_of_key[key]);
  };

  CacheRun run;
  run.policy = setting.policy->name;
  run.capacity = static_cast<int64_t>(setting.limit.entries);
  run.resident.resize(trace.popular_keys.size());
  for (const int64_t checkpoint : trace.summary.checkpoints) {
    for (; run.requests < checkpoint; ++run.requests) {
      if (run.requests % kRequestsBetweenPolls == 0) monitor.check();
      cache.get_or_build(trace.keys.of_request[run.requests], build);
    }
    run.hits_over_time.push_back(cache.statistics().hits);
    for (size_t shape = 0; shape < run.resident.size(); ++shape) {
      run.resident[shape] += cache.contains_key(trace.popular_keys[shape]) ? '1' : '0';
    }
  }
  run.hits = cache.statistics().hits;
  run.evictions = cache.statistics().evictions;
  return run;
}

}  // namespace assay
