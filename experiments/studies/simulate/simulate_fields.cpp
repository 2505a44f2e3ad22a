#include <fmt/ranges.h>

#include <algorithm>

#include "assay/cache/policies.h"
#include "experiments/studies/cache/cache_study.h"
#include "experiments/studies/simulate/simulate_study.h"

namespace assay {

void fields(OptionList& list, SimulateOptions& options) {
  constexpr int64_t kMostRequests = int64_t{1} << 50;  // Sums of counts then cannot overflow.
  constexpr int64_t kLongestStep = 1'000'000;          // A step cannot be interrupted.
  add_trace_options(list, options.trace, options.axes, options.generator, options.generation);
  Words policies = names_in(named_policies(), &NamedPolicy::name);
  std::erase(policies, kOraclePolicy);
  list.add("policy", options.policies, "The eviction policies to start with")
      .one_of(policies)
      .by_default(fmt::to_string(fmt::join(kUsualLivePolicies, ",")));
  list.add("capacity", options.capacity, "The capacity to start with, in entries").recorded();
  add_change_option(
      list, options.changes,
      "After AT requests: capacity=N, add=POLICY, drop=POLICY, buckets=N, trace=FILE, "
      "generate=NAME, burst=N or scan=N");
  list.add("step", options.step, "Requests from one point of the series to the next")
      .within(1, kLongestStep);
  list.add("until", options.until, "Stop after this many requests")
      .within(0, kMostRequests)
      .by_default("at the trace's end");
}

void fields(Fields& f, SimulateResult& result) {
  const auto cache_fields = [&](Fields& g, SimulatedCache& cache) {
    g.add("policy", cache.policy, "Its name");
    g.add("first_request", cache.first_request, "How many came before it was added");
    g.add("requests", cache.requests, "That it served");
    g.add("hits", cache.hits, "Among those");
    g.derived(
        "hit_percent", [&] { return percent_of(cache.hits, cache.requests); },
        "The same as a rate");
    g.add("evictions", cache.evictions, "Entries that it gave up");
    g.add("dropped", cache.is_dropped, "Whether it was taken out before the end");
    g.add("hits_over_time", cache.hits_over_time, "At each checkpoint");
    g.add("entries", cache.entries, "How many it held at its end");
    g.add("held", cache.held, "The smallest 64 of those shapes");
    g.add("evicted", cache.evicted, "The last 8 that it gave up, newest first");
    const auto is_count = [&](int64_t count) { return count >= 0 && count <= result.requests; };
    g.require(
        [&] {
          return cache.hits_over_time.size() == result.checkpoints.size() &&
                 std::ranges::all_of(cache.hits_over_time, is_count) &&
                 is_count(cache.first_request) && is_count(cache.requests) &&
                 cache.requests <= result.requests - cache.first_request;
        },
        "a cache's counts cannot be right");
  };
  header_fields(f, "simulate", result.provenance);
  f.add("source", result.source, "The last trace's or generator's name");
  f.add("requests", result.requests, "How many were served, injected ones too");
  f.add("capacity", result.capacity, "At the end, in entries");
  f.add("edges", result.edges, "Of the buckets at the end", LeftOutIfEmpty);
  f.add("padding_percent", result.padding_percent, "What those added to the sizes", LeftOutIfEmpty);
  f.add("checkpoints", result.checkpoints,
        "The counts of requests at which every series has a value");
  const std::vector<int64_t>& points = result.checkpoints;
  f.require(
      [&] {
        return std::ranges::is_sorted(points) &&
               (points.empty() ? result.requests == 0
                               : points.front() > 0 && points.back() == result.requests);
      },
      "the checkpoints cannot be right");
  f.add("caches", result.caches, "One for each time that a policy was added", Required,
        cache_fields);
  change_fields(f, result.changes);
  f.add("notes", result.notes, "What was assumed or left out");
}

}  // namespace assay
