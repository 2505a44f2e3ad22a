#include "assay/cache/concurrent_cache.h"

#include <set>
#include <string>

#include "assay/cache/unbounded_policy.h"
#include "tests/support/suite.h"

using namespace assay;

class ConcurrentCacheTest : public QObject {
  Q_OBJECT

  struct Blob {
    int64_t size;
    int64_t bytes() const { return size; }
  };
  static Blob blob_of(int key) { return {key}; }

  // Made from a view, and counts how often.
  struct NameView {
    std::string_view text;
    int* keys_made;
  };
  struct Name {
    explicit Name(NameView view) : text(view.text) { ++*view.keys_made; }
    std::string text;
  };
  struct CollidingHash {
    size_t operator()(const auto& /*key*/) const { return 7; }
  };
  struct SameText {
    bool operator()(const Name& key, NameView view) const { return key.text == view.text; }
  };

  struct AlwaysEvicts : UnboundedPolicy {
    explicit AlwaysEvicts(CacheSlot chosen) : UnboundedPolicy(0), slot(chosen) {}
    std::optional<CacheSlot> evict() const { return slot; }
    CacheSlot slot;
  };

  template <class Cache>
  static std::set<int> key_set(const Cache& cache) {
    const std::vector<int> keys = cache.keys();
    return {keys.begin(), keys.end()};
  }

 private slots:
  void statistics_count_requests_and_contents() {
    ConcurrentCache<int, Blob> cache({.entries = 2});
    for (const int key : {10, 20, 10, 30}) QCOMPARE(cache.get_or_build(key, blob_of)->size, key);
    const CacheStatistics statistics = cache.statistics();
    QCOMPARE(statistics.hits, 1);
    QCOMPARE(statistics.misses, 3);
    QCOMPARE(statistics.evictions, 1);
    QCOMPARE(statistics.entries, 2);
    QCOMPARE(statistics.bytes, 40);
  }

  void time_in_builders_is_summed() {
    ConcurrentCache<int, int> cache({});
    for (const int key : {1, 2}) {
      cache.get_or_build(key, [] { return QTest::qSleep(2), 0; });
    }
    QVERIFY(cache.statistics().build_ms >= 4);
  }

  void a_key_is_made_only_on_a_miss_and_hashes_may_collide() {
    ConcurrentCache<Name, size_t, LruPolicy, CollidingHash, SameText> cache({.entries = 2});
    int keys_made = 0;
    for (const std::string_view text : {"a", "bb", "a", "bb", "ccc", "bb"}) {
      const auto length = [](const Name& name) { return name.text.size(); };
      QCOMPARE(*cache.get_or_build(NameView{text, &keys_made}, length), text.size());
    }
    QVERIFY(!cache.contains_key(NameView{"a", &keys_made}));
    QVERIFY(cache.remove(NameView{"ccc", &keys_made}));
    QCOMPARE(keys_made, 3);
  }

  void one_large_value_evicts_several_and_the_observer_hears_of_each() {
    ConcurrentCache<int, Blob> cache({.bytes = 100});
    std::vector<int> evicted;
    cache.observe_evictions([&](int key) { evicted.push_back(cache.contains_key(key) ? 0 : key); });
    for (const int key : {20, 30, 40, 60}) cache.get_or_build(key, blob_of);
    QCOMPARE(evicted, (std::vector{20, 30}));
    QCOMPARE(key_set(cache), (std::set{40, 60}));
  }

  void a_value_past_the_byte_limit_is_returned_but_disturbs_nothing() {
    ConcurrentCache<int, Blob> cache({.bytes = 100});
    cache.get_or_build(100, blob_of);
    QCOMPARE(cache.get_or_build(101, blob_of)->size, 101);
    QCOMPARE(key_set(cache), std::set{100});
    QCOMPARE(cache.statistics().oversized, 1);
  }

  void removing_and_clearing_are_not_evictions() {
    ConcurrentCache<int, Blob> cache({});
    for (const int key : {1, 2, 3}) cache.get_or_build(key, blob_of);
    QVERIFY(cache.remove(2));
    QVERIFY(!cache.remove(2));
    QCOMPARE(key_set(cache), (std::set{1, 3}));
    cache.clear();
    const CacheStatistics statistics = cache.statistics();
    QCOMPARE(statistics.entries + statistics.bytes + statistics.evictions, 0);
    QCOMPARE(statistics.misses, 3);
  }

  void an_evicted_value_lives_until_its_holder_lets_go() {
    ConcurrentCache<int, Blob> cache({.entries = 1});
    auto held = cache.get_or_build(1, [] { return std::make_unique<Blob>(Blob{1}); });
    const std::weak_ptr<const Blob> watched = held;
    cache.get_or_build(2, blob_of);
    QCOMPARE(held->size, 1);
    held.reset();
    QVERIFY(watched.expired());
  }

  void values_are_destroyed_outside_the_lock() {
    ConcurrentCache<int, int> cache({.entries = 2});
    std::vector<int> gone;
    const auto build = [&](int key) {
      return std::shared_ptr<const int>(new int(key), [&](const int* value) {
        if (!cache.contains_key(*value)) gone.push_back(*value);
        delete value;
      });
    };
    for (const int key : {1, 2, 3}) cache.get_or_build(key, build);
    cache.remove(2);
    cache.clear();
    QCOMPARE(gone, (std::vector{1, 2, 3}));
  }

  void a_builder_that_fails_leaves_nothing_behind() {
    ConcurrentCache<int, Blob> cache({.entries = 1});
    cache.get_or_build(1, blob_of);
    ASSAY_VERIFY_REFUSED(cache.get_or_build(2, []() -> Blob { refuse("no kernel"); }), "no kernel");
    QVERIFY_THROWS_EXCEPTION(Error, cache.get_or_build(2, [] { return std::shared_ptr<Blob>(); }));
    QCOMPARE(key_set(cache), std::set{1});
    QCOMPARE(cache.get_or_build(2, blob_of)->size, 2);
  }

  void a_builder_may_ask_for_other_keys_but_not_its_own() {
    ConcurrentCache<int, Blob> cache({});
    const auto from_one = [&] { return cache.get_or_build(1, blob_of); };
    QVERIFY_THROWS_EXCEPTION(Error, cache.get_or_build(1, from_one));
    QCOMPARE(cache.get_or_build(2, from_one)->size, 1);
    QCOMPARE(key_set(cache), (std::set{1, 2}));
  }

  void a_policy_that_evicts_a_bad_slot_gives_an_error() {
    ConcurrentCache<int, Blob, AlwaysEvicts> wild({.entries = 1}, AlwaysEvicts(99));
    wild.get_or_build(1, blob_of);
    QVERIFY(test::message_of<Error>([&] { wild.get_or_build(2, blob_of); }).contains("slot 99"));
    QCOMPARE(key_set(wild), std::set{1});

    ConcurrentCache<int, Blob, AlwaysEvicts> repeating({.bytes = 10}, AlwaysEvicts(0));
    for (const int key : {1, 2}) repeating.get_or_build(key, blob_of);
    QVERIFY_THROWS_EXCEPTION(Error, repeating.get_or_build(10, blob_of));
    QCOMPARE(key_set(repeating), std::set{2});
    QCOMPARE(repeating.statistics().bytes, 2);
  }
};

ASSAY_SUITE(ConcurrentCacheTest)
#include "concurrent_cache_test.moc"
