#include "engine/cache/trace_generators.h"

#include <cmath>
#include <map>
#include <set>

#include "assay/core/error.h"
#include "engine/cache/trace_keys.h"
#include "tests/support/suite.h"

using namespace assay;

class TraceGeneratorsTest : public QObject {
  Q_OBJECT

  static std::vector<int64_t> lengths(const char* name, const TraceGeneratorOptions& options) {
    return find_trace_generator(name).generate(options).sizes;
  }

  // Each as (count, length), the commonest first.
  static std::vector<std::pair<int, int64_t>> popularity(std::span<const int64_t> trace) {
    std::map<int64_t, int> counts;
    for (const int64_t length : trace) ++counts[length];
    std::vector<std::pair<int, int64_t>> ranked;
    ranked.reserve(counts.size());
    for (const auto& [length, count] : counts) ranked.emplace_back(count, length);
    std::ranges::sort(ranked, std::greater());
    return ranked;
  }

 private slots:
  void the_seed_decides_the_trace() {
    for (const TraceGenerator& generator : trace_generators()) {
      QCOMPARE(generator.generate({.requests = 777}).requests(), 777U);
      QVERIFY(generator.generate({.seed = 2}) == generator.generate({.seed = 2}));
      QVERIFY(generator.generate({.seed = 2}) != generator.generate({.seed = 3}));
    }
  }

  void the_numbers_are_the_same_on_every_platform() {
    // From a separate implementation in Python, with its own Mersenne Twister and exact powers.
    const std::vector<int64_t> expected{39, 64, 28, 60, 8, 90, 34, 43, 75, 96, 45, 37};
    QCOMPARE(lengths("zipf", {.requests = 12, .shapes = 100, .skew = 0.75, .seed = 7}), expected);
  }

  void zipf_frequencies_follow_the_power_law() {
    constexpr int kRequests = 200'000;
    for (const double skew : {0.0, 0.7, 1.0, 2.3}) {
      const auto ranked =
          popularity(lengths("zipf", {.requests = kRequests, .shapes = 10, .skew = skew}));
      double total = 0;
      for (int rank = 1; rank <= 10; ++rank) total += std::pow(rank, -skew);
      for (int rank = 1; rank <= 10; ++rank) {
        const double expected = kRequests * std::pow(rank, -skew) / total;
        QVERIFY(std::abs(ranked.at(rank - 1).first - expected) < 4 * std::sqrt(expected));
      }
    }
  }

  void a_loop_visits_every_shape_in_one_order() {
    const TraceKeys keys =
        TraceKeys::of(find_trace_generator("loop").generate({.requests = 8, .shapes = 3}));
    QCOMPARE(keys.of_request, (std::vector<size_t>{0, 1, 2, 0, 1, 2, 0, 1}));
  }

  void scanned_shapes_never_recur() {
    const auto trace = lengths("scan", {.requests = 1000, .shapes = 10, .period = 100});
    for (size_t request = 0; request < trace.size(); ++request) {
      QCOMPARE(std::ranges::count(trace, trace[request]) == 1, request % 100 >= 75);
    }
  }

  void the_favourite_drifts_with_each_period() {
    const auto trace = lengths("drifting", {.requests = 5000, .shapes = 50, .period = 1000});
    std::set<int64_t> favourites;
    for (size_t start = 0; start < trace.size(); start += 1000) {
      favourites.insert(popularity(std::span(trace).subspan(start, 1000)).front().second);
    }
    QCOMPARE(favourites.size(), 5U);
  }

  void keys_tell_whole_rows_apart() {
    const TraceKeys keys = TraceKeys::of({{"h", "w"}, {1, 2, 2, 1, 1, 2, 1, 3}});
    QCOMPARE(keys.of_request, (std::vector<size_t>{0, 1, 0, 2}));
    QCOMPARE(keys.first_request, (std::vector<size_t>{0, 1, 3}));
  }

  void bad_options_are_refused() {
    ASSAY_VERIFY_REFUSED(lengths("zipf", {.requests = -1}), "requests must be from 1");
    ASSAY_VERIFY_REFUSED(lengths("loop", {.shapes = 0}), "shapes must be from 1");
    ASSAY_VERIFY_REFUSED(lengths("scan", {.period = 0}), "period must be from 1");
    ASSAY_VERIFY_REFUSED(lengths("zipf", {.skew = NAN}), "skew must be from 0");
    ASSAY_VERIFY_REFUSED(lengths("noise", {}), "choose from zipf, loop, scan, drifting");
  }
};

ASSAY_SUITE(TraceGeneratorsTest)
#include "trace_generators_test.moc"
