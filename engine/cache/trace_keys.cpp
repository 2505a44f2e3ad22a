#include "engine/cache/trace_keys.h"

#include <algorithm>
#include <numeric>

#include "assay/cache/slot_table.h"

namespace assay {

size_t hash_of_shape(std::span<const int64_t> shape) {
  constexpr size_t kSpread = 0x9e3779b97f4a7c15;  // 2^64 over the golden ratio.
  size_t hash = 0;
  for (const int64_t size : shape) hash = hash * kSpread + size;
  return hash;
}

TraceKeys TraceKeys::of(const Trace& trace) {
  TraceKeys keys;
  keys.of_request.reserve(trace.requests());
  // With nothing ever taken out, the table's slots count up from 0.
  SlotTable<size_t> first_requests;
  for (size_t request = 0; request < trace.requests(); ++request) {
    const std::span<const int64_t> shape = trace.row(request);
    const size_t hash = hash_of_shape(shape);
    const std::optional<CacheSlot> seen = first_requests.find(
        hash, [&](size_t first) { return std::ranges::equal(trace.row(first), shape); });
    keys.of_request.push_back(seen ? *seen : first_requests.insert(hash, size_t{request}));
    if (seen) continue;
    keys.first_request.push_back(request);
    keys.hashes.push_back(hash);
  }
  return keys;
}

// A request hits if all the keys used since its own last use fit, with it (Mattson and others,
// 1970). A Fenwick tree holds each key's weight at the time of its last use, and sums those.
std::vector<int64_t> TraceKeys::lru_hits(std::span<const int64_t> capacities,
                                         std::span<const int64_t> weights) const {
  std::vector<int64_t> tree(of_request.size() + 1);
  const auto add = [&](size_t time, int64_t weight) {
    for (; time < tree.size(); time += time & -time) tree[time] += weight;
  };
  std::vector<size_t> last_use(first_request.size());  // Times count from 1.
  std::vector<int64_t> hits(capacities.size() + 1);
  int64_t total = 0;
  for (size_t now = 1; now < tree.size(); ++now) {
    const size_t key = of_request[now - 1];
    const int64_t weight = weights.empty() ? 1 : weights[key];
    if (const size_t before = std::exchange(last_use[key], now); before == 0) {
      total += weight;
    } else {
      int64_t depth = total;
      for (size_t time = before - 1; time > 0; time -= time & -time) depth -= tree[time];
      ++hits[std::ranges::lower_bound(capacities, depth) - capacities.begin()];
      add(before, -weight);
    }
    add(now, weight);
  }
  hits.pop_back();
  std::partial_sum(hits.begin(), hits.end(), hits.begin());
  return hits;
}

}  // namespace assay
