#include "experiments/studies/cache/cache_replay.h"

#include <algorithm>
#include <numeric>

#include "assay/cache/concurrent_cache.h"

namespace assay {
namespace {

// These bound a result's size whatever the trace's, at about what a chart can show.
constexpr int64_t kMostCheckpoints = 200;
constexpr size_t kMostPopularShapes = 32;
constexpr int64_t kMostHistogramBins = 100;

std::vector<int64_t> even_checkpoints(int64_t requests) {
  const int64_t count = std::min(requests, kMostCheckpoints);
  std::vector<int64_t> checkpoints(count);
  for (int64_t i = 0; i < count; ++i) checkpoints[i] = requests * (i + 1) / count;
  return checkpoints;
}

SizeHistogram histogram_of(const Trace& trace, size_t column) {
  const std::vector<int64_t> sizes = trace.column(column);
  const auto [least, most] = std::ranges::minmax(sizes);
  const int64_t width = (most - least) / kMostHistogramBins + 1;
  std::vector<int64_t> counts((most - least) / width + 1);
  for (const int64_t size : sizes) ++counts[(size - least) / width];
  return {trace.columns[column], least, width, std::move(counts)};
}

}  // namespace

PreparedTrace::PreparedTrace(Trace source, std::string name, size_t histogram_column)
    : trace(std::move(source)), keys(TraceKeys::of(trace)) {
  summary.name = std::move(name);
  summary.columns = trace.columns;
  summary.requests = std::ssize(keys.of_request);
  summary.shapes = std::ssize(keys.first_request);
  summary.checkpoints = even_checkpoints(summary.requests);
  summary.histogram = histogram_of(trace, histogram_column);

  std::vector<int64_t> requests(summary.shapes);
  for (const size_t key : keys.of_request) ++requests[key];
  std::vector<size_t> all_keys(summary.shapes);
  std::iota(all_keys.begin(), all_keys.end(), 0);
  popular_keys.resize(std::min(all_keys.size(), kMostPopularShapes));
  std::ranges::partial_sort_copy(all_keys, popular_keys, [&](size_t a, size_t b) {
    return std::pair(-requests[a], a) < std::pair(-requests[b], b);
  });
  for (const size_t key : popular_keys) {
    const std::span<const int64_t> sizes = trace.row(keys.first_request[key]);
    summary.popular.push_back({{sizes.begin(), sizes.end()}, requests[key]});
  }
}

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
