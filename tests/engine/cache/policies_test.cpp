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
    size_t bytes() const { return size; }
  };

  // Records the number of ghosts after each insertion.
  struct WatchedArc : ArcPolicy {
    explicit WatchedArc(std::vector<size_t>& ghost_counts) : ArcPolicy(0), counts(ghost_counts) {}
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
