#include "assay/cache/policies.h"

#include <random>

#include "assay/cache/arc_policy.h"
#include "assay/cache/concurrent_cache.h"
#include "docs/eviction-policies.inc"
#include "engine/cache/trace_generators.h"
#include "engine/cache/trace_keys.h"
#include "tests/engine/cache/naive_caches.h"
#include "tests/support/suite.h"

using namespace assay;

class PoliciesTest : public QObject {
  Q_OBJECT

  static constexpr size_t kCapacities[] = {1, 2, 7, 32};

  static std::vector<std::vector<size_t>> seeded_traces() {
    std::vector<std::vector<size_t>> traces;
    for (const TraceGenerator& generator : trace_generators()) {
      for (const int64_t shapes : {9, 80}) {
        const Trace trace = generator.generate({.requests = 5000, .shapes = shapes, .period = 200});
        traces.push_back(TraceKeys::of(trace).of_request);
      }
    }
    return traces;
  }

  static int64_t hits(std::string_view policy, size_t capacity, const std::vector<size_t>& trace,
                      size_t removal_period = 0) {
    ConcurrentCache<size_t, int, AnyPolicy> cache({capacity},
                                                  find_policy(policy).make(capacity, trace));
    for (size_t now = 0; now < trace.size(); ++now) {
      if (removal_period != 0 && now % removal_period == 0) cache.remove(trace[now] + 1);
      cache.get_or_build(trace[now], [] { return 0; });
    }
    return cache.statistics().hits;
  }

  struct Sized {
    size_t size;
    double cost_ms = 1;
    size_t bytes() const { return size; }
    double build_ms() const { return cost_ms; }
  };

  // Records the number of ghosts after each insertion.
  struct WatchedArc : ArcPolicy {
    explicit WatchedArc(std::vector<size_t>& ghost_counts) : ArcPolicy(0), counts(ghost_counts) {}
    // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the cache calls it by type.
    void on_insert(CacheSlot slot) {
      ArcPolicy::on_insert(slot);
      counts.push_back(ghost_count());
    }
    std::vector<size_t>& counts;
  };

 private slots:
  void hits_equal_those_of_naive_simulators() {
    for (const auto& trace : seeded_traces()) {
      for (const char* policy : {"unbounded", "lru", "fifo", "lfu", "sieve", "arc", "belady"}) {
        for (const size_t capacity : kCapacities) {
          QVERIFY2(hits(policy, capacity, trace) == test::naive_hits(policy, capacity, trace),
                   policy);
        }
      }
    }
  }

  void hits_still_equal_them_when_keys_are_removed() {
    for (const auto& trace : seeded_traces()) {
      for (const char* policy : {"unbounded", "lru", "fifo", "lfu", "sieve"}) {
        for (const size_t capacity : kCapacities) {
          QVERIFY2(hits(policy, capacity, trace, 5) == test::naive_hits(policy, capacity, trace, 5),
                   policy);
        }
      }
    }
  }

  // The counts are libCacheSim 0.3.5's, with each length as an object's id.
  void hits_equal_those_of_libcachesim() {
    const std::pair<const char*, CacheLimit> caches[] = {{"s3fifo", {32}},
                                                         {"tinylfu", {101}},
                                                         {"gdsf", {32}},
                                                         {"s3fifo", {0, 2000}},
                                                         {"gdsf", {0, 2000}}};
    const std::pair<const char*, std::vector<int64_t>> expected[] = {
        {"zipf", {4137, 5443, 3875, 4434, 4472}},
        {"scan", {3096, 3996, 2800, 3317, 3229}},
        {"drifting", {3738, 3009, 3265, 3912, 3904}}};
    for (const auto& [generator, counts] : expected) {
      const Trace trace = find_trace_generator(generator).generate(
          {.requests = 8000, .shapes = 800, .period = 1000});
      std::vector<int64_t> found;
      for (const auto& [policy, limit] : caches) {
        ConcurrentCache<size_t, Sized, AnyPolicy> cache(limit, find_policy(policy).make(0, {}));
        for (const size_t key : trace.sizes)
          cache.get_or_build(key, [&] { return Sized{1 + key % 97}; });
        found.push_back(cache.statistics().hits);
      }
      QCOMPARE(found, counts);
    }
  }

  // The key comes back too seldom to outlast the others on probation, unless they are kept out.
  void tinylfu_keeps_out_rare_keys_in_a_small_cache_too() {
    std::vector<size_t> trace;
    for (size_t request = 1; request <= 400; ++request) {
      trace.push_back(request > 100 && request % 20 == 0 ? 0 : request);
    }
    QVERIFY(hits("tinylfu", 32, trace) >= 10);
  }

  void gdsf_keeps_what_is_slow_to_build() {
    ConcurrentCache<size_t, Sized, AnyPolicy> cache({2}, find_policy("gdsf").make(2, {}));
    cache.get_or_build(size_t{0}, [] { return Sized{1, 100}; });
    for (size_t key = 1; key < 50; ++key) cache.get_or_build(key, [] { return Sized{1, 1}; });
    QVERIFY(cache.contains_key(size_t{0}));
    // Not for ever, though.
    for (size_t key = 50; key < 300; ++key) cache.get_or_build(key, [] { return Sized{1, 1}; });
    QVERIFY(!cache.contains_key(size_t{0}));
  }

  void every_policy_follows_a_limit_that_changes() {
    std::mt19937 random(1);
    for (const auto& trace : seeded_traces()) {
      for (const NamedPolicy& policy : named_policies()) {
        if (!policy.evicts) continue;
        ConcurrentCache<size_t, Sized, AnyPolicy> cache({40}, policy.make(40, trace));
        int64_t observed = 0;
        cache.observe_evictions([&](size_t /*key*/) { ++observed; });
        for (size_t now = 0; now < trace.size(); ++now) {
          cache.get_or_build(trace[now], [](size_t key) { return Sized{1 + key % 9}; });
          if (now % 50 == 0) cache.set_limit({random() % 30, random() % 2 * (1 + random() % 200)});
          const CacheStatistics held = cache.statistics();
          QVERIFY(cache.limit().allows(held.entries, held.bytes));
        }
        QCOMPARE(observed, cache.statistics().evictions);
      }
    }
  }

  void one_pass_gives_the_hits_of_every_lru_cache() {
    const std::vector<int64_t> capacities{9, 10, 33, 200};
    for (const TraceGenerator& generator : trace_generators()) {
      const TraceKeys keys =
          TraceKeys::of(generator.generate({.requests = 3000, .shapes = 60, .period = 200}));
      std::vector<int64_t> weights(keys.first_request.size());
      for (size_t key = 0; key < weights.size(); ++key) weights[key] = 1 + key % 9;
      for (size_t i = 0; i < capacities.size(); ++i) {
        QCOMPARE(keys.lru_hits(capacities)[i],
                 test::naive_hits("lru", capacities[i], keys.of_request));
        ConcurrentCache<size_t, Sized> cache({.bytes = static_cast<size_t>(capacities[i])});
        for (const size_t key : keys.of_request)
          cache.get_or_build(key, [&] { return Sized{1 + key % 9}; });
        QCOMPARE(keys.lru_hits(capacities, weights)[i], cache.statistics().hits);
      }
    }
  }

  void no_policy_that_evicts_beats_belady() {
    for (const auto& trace : seeded_traces()) {
      for (const size_t capacity : kCapacities) {
        const int64_t best = hits("belady", capacity, trace);
        for (const NamedPolicy& policy : named_policies()) {
          if (policy.evicts) QVERIFY(hits(policy.name, capacity, trace) <= best);
        }
      }
    }
  }

  void every_policy_keeps_a_byte_limit_through_removals_and_oversized_values() {
    const auto size_of = [](size_t key) { return Sized{1 + key * key % 109}; };
    for (const auto& trace : seeded_traces()) {
      for (const NamedPolicy& policy : named_policies()) {
        if (!policy.evicts) continue;
        ConcurrentCache<size_t, Sized, AnyPolicy> cache({.bytes = 100}, policy.make(0, trace));
        for (size_t now = 0; now < trace.size(); ++now) {
          if (now % 7 == 0) cache.remove(trace[now / 2]);
          if (now % 1000 == 0) cache.clear();
          cache.get_or_build(trace[now], size_of);
          int64_t bytes = 0;
          for (const size_t key : cache.keys()) bytes += size_of(key).size;
          QVERIFY(bytes <= 100 && bytes == cache.statistics().bytes);
        }
      }
    }
  }

  void arc_remembers_no_more_ghosts_than_it_has_residents() {
    std::vector<size_t> ghost_counts;
    ConcurrentCache<size_t, Sized, WatchedArc> cache({.bytes = 500}, WatchedArc(ghost_counts));
    std::mt19937 random(1);
    for (int request = 0; request < 20'000; ++request) {
      const size_t key = random() % (request % 2 == 0 ? 40 : 10'000);
      if (request % 9 == 0) cache.remove(key / 2);
      if (cache.contains_key(key) && request % 3 == 0) continue;
      const size_t insertions = ghost_counts.size();
      cache.get_or_build(key, [&] { return Sized{key % 50 == 0 ? 400 : 1 + key % 20}; });
      if (ghost_counts.size() > insertions) QVERIFY(ghost_counts.back() <= cache.keys().size());
    }
    QVERIFY(std::ranges::max(ghost_counts) > 10);
  }

  void belady_refuses_a_request_past_its_trace() {
    const std::vector<size_t> trace{4};
    ConcurrentCache<size_t, int, AnyPolicy> cache({1}, find_policy("belady").make(1, trace));
    const auto request = [&] { cache.get_or_build(trace[0], [] { return 0; }); };
    request();
    QVERIFY(test::message_of<Error>(request).contains("built for 1 requests"));
  }

  void policies_are_found_by_name() {
    QVERIFY(find_policy("SIEVE").name == "sieve");
    ASSAY_VERIFY_REFUSED(find_policy("clock"), "choose from unbounded, lru, fifo");
  }

  void the_policy_in_the_manual_does_what_the_page_says() {
    QCOMPARE(hits_on_a_loop<MruPolicy>(), 6);
    QCOMPARE(hits_on_a_loop<LruPolicy>(), 0);
  }
};

ASSAY_SUITE(PoliciesTest)
#include "policies_test.moc"
