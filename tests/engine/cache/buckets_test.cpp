#include "engine/cache/buckets.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "assay/core/error.h"
#include "engine/formats/trace.h"
#include "tests/support/suite.h"

using namespace assay;

class BucketsTest : public QObject {
  Q_OBJECT

  using Lengths = std::vector<int64_t>;

  static int64_t padded_total(const Lengths& lengths, const Lengths& edges) {
    int64_t total = 0;
    for (const int64_t length : lengths) total += *std::ranges::lower_bound(edges, length);
    return total;
  }

  // The least padded total for each number of edges, from every subset that has the longest length.
  static Lengths exhaustive_totals(const Lengths& lengths) {
    const std::set<int64_t> unique(lengths.begin(), lengths.end());
    const Lengths distinct(unique.begin(), unique.end());
    Lengths best(distinct.size() + 1, INT64_MAX);
    for (unsigned subset = 1U << (distinct.size() - 1); subset < 1U << distinct.size(); ++subset) {
      Lengths edges;
      for (size_t i = 0; i < distinct.size(); ++i) {
        if ((subset >> i) % 2 == 1) edges.push_back(distinct[i]);
      }
      best[edges.size()] = std::min(best[edges.size()], padded_total(lengths, edges));
    }
    return best;
  }

 private slots:
  void learnt_edges_pad_as_little_as_exhaustive_search() {
    std::mt19937_64 random(1);
    for (int trial = 0; trial < 600; ++trial) {
      // A narrow range gives many ties, and a wide one large costs.
      Lengths lengths(1 + random() % (trial % 3 == 0 ? 40 : 12));
      for (int64_t& length : lengths) length = 1 + random() % (trial % 3 < 2 ? 12 : kMaxTraceSize);
      const Lengths best = exhaustive_totals(lengths);
      for (int64_t count = 1; count < std::ssize(best); ++count) {
        const Lengths edges = Buckets::learn(lengths, count).edges();
        QCOMPARE(std::ssize(edges), count);
        QVERIFY(std::ranges::adjacent_find(edges, std::greater_equal()) == edges.end());
        QCOMPARE(edges.back(), std::ranges::max(lengths));
        QCOMPARE(padded_total(lengths, edges), best[count]);
      }
    }
  }

  void evenly_spread_lengths_get_buckets_as_equal_as_can_be() {
    Lengths lengths(50'000);
    std::iota(lengths.begin(), lengths.end(), 1);
    for (const int64_t count : {32, 777, 30'000}) {
      const Lengths edges = Buckets::learn(lengths, count).edges();
      Lengths widths(edges.size());
      std::adjacent_difference(edges.begin(), edges.end(), widths.begin());
      QCOMPARE(std::ssize(edges), count);
      QCOMPARE(std::ranges::max(widths) - std::ranges::min(widths), 1);
    }
  }

  void few_distinct_lengths_are_each_an_edge() {
    QCOMPARE(Buckets::learn(Lengths{9, 3, 9}, 32).edges(), (Lengths{3, 9}));
  }

  void lengths_past_the_last_edge_round_to_a_power_of_two() {
    const Buckets buckets = Buckets::learn(Lengths{3, 9}, 2);
    QCOMPARE(buckets.round_up(Lengths{1, 3, 4, 9, 10, 17}), (Lengths{3, 3, 9, 9, 16, 32}));
    QCOMPARE(Buckets::powers_of_two().round_up(Lengths{1, 2, 3, 64}), (Lengths{1, 2, 4, 64}));
  }

  void padding_is_a_share_of_the_true_total() {
    QCOMPARE(Buckets::powers_of_two().padding_percent(Lengths{3, 5}), 50.0);
    QCOMPARE(Buckets::powers_of_two().padding_percent({}), 0.0);
  }

  void bad_arguments_are_refused() {
    ASSAY_VERIFY_REFUSED(Buckets::learn(Lengths{1}, 0), "at least 1");
    ASSAY_VERIFY_REFUSED(Buckets::learn({}, 4), "no requests");
    ASSAY_VERIFY_REFUSED(Buckets::learn(Lengths{4, 0}, 4), "not 0");
    ASSAY_VERIFY_REFUSED(Buckets::powers_of_two().round_up(INT64_MAX), "a length must be");
  }
};

ASSAY_SUITE(BucketsTest)
#include "buckets_test.moc"
