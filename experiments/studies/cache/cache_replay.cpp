#include "experiments/studies/cache/cache_replay.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "assay/cache/concurrent_cache.h"

namespace assay {
namespace {

// These bound a result's size whatever the trace's, at about what a chart can show.
constexpr int64_t kMostCheckpoints = 200;
constexpr size_t kMostPopularShapes = 32;
constexpr int64_t kMostHistogramBins = 100;
constexpr size_t kRequestsBetweenPolls = 1 << 14;  // A few milliseconds.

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

struct StandInSkeleton {
  ShapeCost cost{};
  size_t bytes() const { return cost.bytes; }
  double build_ms() const { return cost.told_build_ms; }
};

struct HashedKey {
  struct Hash {
    size_t operator()(const HashedKey& key) const { return key.hash; }
  };
  bool operator==(const HashedKey&) const = default;

  size_t index;
  size_t hash;
};

// Of the requests for one shape.
struct Outcomes {
  int64_t hits = 0;
  int64_t misses = 0;
};

Latency latency_of(std::span<const Outcomes> outcomes, const ShapeCosts& costs) {
  std::vector<std::pair<double, int64_t>> counts;
  for (size_t key = 0; key < outcomes.size(); ++key) {
    const ShapeCost& cost = costs.of_key[key];
    counts.emplace_back(cost.run_ms, outcomes[key].hits);
    counts.emplace_back(cost.run_ms + cost.build_ms, outcomes[key].misses);
  }
  std::ranges::sort(counts);
  const auto percentile = [&](int64_t percent) {
    int64_t left = (costs.requests * percent + 99) / 100;
    return std::ranges::find_if(counts,
                                [&](const auto& each) { return (left -= each.second) <= 0; })
        ->first;
  };
  return {percentile(50), percentile(90), percentile(99)};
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

CacheRun replay_trace(const PreparedTrace& trace, const NamedPolicy& policy, CacheLimit limit,
                      const ShapeCosts& costs, const Monitor& monitor) {
  const std::vector<size_t>& keys = trace.keys.of_request;
  ConcurrentCache<HashedKey, StandInSkeleton, AnyPolicy, HashedKey::Hash> cache(
      limit, policy.make(limit.entries, keys));
  const auto key_of = [&](size_t key) { return HashedKey{key, trace.keys.hashes[key]}; };
  const auto weightless = std::make_shared<const StandInSkeleton>();
  bool missed = false;
  const auto build = [&](const HashedKey& key) {
    missed = true;
    return costs.of_key.empty() ? weightless
                                : std::make_shared<const StandInSkeleton>(costs.of_key[key.index]);
  };

  CacheRun run;
  run.policy = policy.name;
  run.resident.resize(trace.popular_keys.size());
  SkeletonCosts paid;
  std::vector<Outcomes> outcomes(costs.of_key.size());
  for (const int64_t checkpoint : trace.summary.checkpoints) {
    for (; run.requests < checkpoint; ++run.requests) {
      if (run.requests % kRequestsBetweenPolls == 0) monitor.check();
      const size_t key = keys[run.requests];
      missed = false;
      cache.get_or_build(key_of(key), build);
      if (run.requests >= costs.requests) continue;
      ++paid.requests;
      paid.hits += missed ? 0 : 1;
      ++(missed ? outcomes[key].misses : outcomes[key].hits);
      if (!missed) continue;
      paid.build_ms += costs.of_key[key].build_ms;
      paid.final_bytes = cache.statistics().bytes;
      paid.peak_bytes = std::max(paid.peak_bytes, paid.final_bytes);
    }
    run.hits_over_time.push_back(cache.statistics().hits);
    for (size_t shape = 0; shape < run.resident.size(); ++shape) {
      run.resident[shape] += cache.contains_key(key_of(trace.popular_keys[shape])) ? '1' : '0';
    }
    if (checkpoint > costs.requests) continue;
    paid.build_ms_over_time.push_back(paid.build_ms);
    paid.bytes_over_time.push_back(paid.final_bytes);
  }
  run.hits = cache.statistics().hits;
  run.evictions = cache.statistics().evictions;
  if (costs.has_run_times) paid.latency = latency_of(outcomes, costs);
  if (costs.requests > 0) run.skeletons = std::move(paid);
  return run;
}

// A hit takes room for as long as it is waited for, and all hits together have the limit for the
// length of the trace. Spending that where it saves most can only save more than a real
// cache does, which must keep the limit at every moment (Berger, Beckmann and Harchol-Balter,
// 2018).
double least_build_ms(const PreparedTrace& trace, CacheLimit limit, const ShapeCosts& costs) {
  struct Reuse {
    double room;
    double saved_ms;
  };
  std::vector<Reuse> reuses;
  std::vector<int64_t> last_use(costs.of_key.size(), -1);
  double total_ms = 0;
  for (int64_t now = 0; now < costs.requests; ++now) {
    const size_t key = trace.keys.of_request[now];
    const ShapeCost& cost = costs.of_key[key];
    const int64_t before = std::exchange(last_use[key], now);
    total_ms += cost.build_ms;
    if (before < 0 || !limit.allows(1, cost.bytes)) continue;
    const auto weight = static_cast<double>(limit.bytes > 0 ? cost.bytes : 1);
    reuses.push_back({weight * static_cast<double>(now - before), cost.build_ms});
  }
  std::ranges::sort(reuses, std::greater(), [](Reuse each) { return each.saved_ms / each.room; });
  double room = static_cast<double>(limit.total_weight()) * static_cast<double>(costs.requests);
  if (room == 0) room = HUGE_VAL;
  for (auto reuse = reuses.begin(); reuse != reuses.end() && room > 0; ++reuse) {
    total_ms -= reuse->saved_ms * std::min(1.0, room / reuse->room);
    room -= reuse->room;
  }
  return total_ms;
}

}  // namespace assay
