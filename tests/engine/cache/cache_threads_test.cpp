#include <atomic>
#include <latch>
#include <random>
#include <thread>

#include "assay/cache/concurrent_cache.h"
#include "assay/cache/policies.h"
#include "tests/support/suite.h"

using namespace assay;

class CacheThreadsTest : public QObject {
  Q_OBJECT

  static constexpr int kThreads = 6;

  // A request compares keys under the lock, and holds the lock until it waits. So once the test has
  // counted a comparison with the key being built, that request is bound to wait for the build.
  struct CountedKey {
    int id;
    std::atomic<int>* comparisons;
    bool operator==(const CountedKey& other) const {
      ++*comparisons;
      return id == other.id;
    }
  };
  struct IdHash {
    size_t operator()(const CountedKey& key) const { return key.id; }
  };

  // One thread is held inside the builder of `key`, while kThreads more wait for it.
  struct HeldBuild {
    explicit HeldBuild(bool throws) {
      threads.emplace_back([this, throws] {
        const auto build = [&] {
          started.count_down();
          released.wait();
          return throws ? throw Cancelled() : 1;
        };
        error = test::message_of<Error>([&] { cache.get_or_build(key, build); });
      });
      started.wait();
      for (int i = 0; i < kThreads; ++i) {
        threads.emplace_back([this] { sum += *cache.get_or_build(key, [] { return 100; }); });
      }
      while (comparisons < kThreads) std::this_thread::yield();
    }

    void finish() {
      released.count_down();
      for (std::thread& thread : threads) thread.join();
    }

    ConcurrentCache<CountedKey, int, LruPolicy, IdHash> cache{CacheLimit{}};
    std::atomic<int> comparisons = 0;
    std::atomic<int> sum = 0;  // Of the values that the waiting threads got.
    CountedKey key{0, &comparisons};
    std::latch started{1};
    std::latch released{1};
    QString error;
    std::vector<std::thread> threads;
  };

  struct Payload {
    std::vector<size_t> copies_of_key;
    size_t bytes() const { return copies_of_key.size(); }
  };
  using StressedCache = ConcurrentCache<size_t, Payload, AnyPolicy>;
  static constexpr CacheLimit kStressLimit{.entries = 8, .bytes = 60};

  static void stress(StressedCache& cache, int seed, std::atomic<int>& requests,
                     std::atomic<int>& faults) {
    std::mt19937 random(seed);
    for (int step = 0; step < 3000; ++step) {
      const size_t key = random() % 20;
      const auto action = random() % 100;
      const auto build = [&] {
        if (action % 8 == 0) std::this_thread::yield();
        if (action >= 80) throw Cancelled();
        return Payload{std::vector(key == 0 ? kStressLimit.bytes + 1 : key, key)};
      };
      if (action == 0) cache.clear();
      if (action < 10) cache.remove(key);
      try {
        ++requests;
        if (cache.get_or_build(key, build)->copies_of_key.back() != key) ++faults;
      } catch (const Cancelled&) {
        if (action < 80) ++faults;
      }
      const CacheStatistics statistics = cache.statistics();
      if (!kStressLimit.allows(statistics.entries, statistics.bytes)) ++faults;
    }
  }

 private slots:
  void threads_that_miss_on_one_key_build_it_once() {
    HeldBuild held(false);
    held.finish();
    QCOMPARE(held.sum.load(), kThreads);
    QCOMPARE(held.cache.statistics().misses, 1);
    QCOMPARE(held.cache.statistics().hits, kThreads);
  }

  void a_build_does_not_block_other_keys() {
    HeldBuild held(false);
    const int other = *held.cache.get_or_build(CountedKey{1, &held.comparisons}, [] { return 5; });
    const bool stored_early = held.cache.contains_key(held.key);
    held.finish();
    QCOMPARE(other, 5);
    QVERIFY(!stored_early);
  }

  void one_waiter_takes_over_from_a_builder_that_throws() {
    HeldBuild held(true);
    held.finish();
    QCOMPARE(held.error, "cancelled");
    QCOMPARE(held.sum.load(), 100 * kThreads);
    QCOMPARE(held.cache.statistics().misses, 2);
  }

  void a_build_that_is_cleared_serves_its_waiters_but_is_not_stored() {
    HeldBuild held(false);
    held.cache.clear();
    held.finish();
    QCOMPARE(held.sum.load(), kThreads);
    QVERIFY(!held.cache.contains_key(held.key));
  }

  void a_request_after_a_removal_never_gets_the_earlier_build() {
    HeldBuild held(false);
    held.cache.remove(held.key);
    const int fresh = *held.cache.get_or_build(held.key, [] { return 2; });
    held.finish();
    QCOMPARE(fresh, 2);
    QCOMPARE(*held.cache.get_or_build(held.key, [] { return 3; }), 2);
    QCOMPARE(held.cache.statistics().entries, 1);
  }

  void mixed_requests_removals_and_failures_keep_every_policy_consistent() {
    for (const NamedPolicy& policy : named_policies()) {
      if (policy.is_oracle || !policy.evicts) continue;
      StressedCache cache(kStressLimit, policy.make(kStressLimit.entries, {}));
      std::atomic<int> observed = 0;
      std::atomic<int> requests = 0;
      std::atomic<int> faults = 0;
      cache.observe_evictions([&](size_t) { ++observed; });
      std::vector<std::thread> threads(kThreads);
      for (int seed = 0; seed < kThreads; ++seed) {
        threads[seed] = std::thread([&, seed] { stress(cache, seed, requests, faults); });
      }
      for (std::thread& thread : threads) thread.join();
      const CacheStatistics statistics = cache.statistics();
      QCOMPARE(faults.load(), 0);
      QCOMPARE(statistics.hits + statistics.misses, requests.load());
      QCOMPARE(statistics.evictions, observed.load());
    }
  }
};

ASSAY_SUITE(CacheThreadsTest)
#include "cache_threads_test.moc"
