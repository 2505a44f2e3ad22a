#include "experiments/studies/cache/cache_study.h"

#include <atomic>
#include <list>

#include "experiments/studies/cache/cache_choice.h"
#include "tests/experiments/studies/cache_trace_file.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::test;

class CacheStudyTest : public QObject {
  Q_OBJECT

  // The textbook string of page references. With three entries, FIFO misses 15 times, LRU 12 times
  // and Belady 9 times.
  static constexpr auto kTextbook = "n\n7\n9\n1\n2\n9\n3\n9\n4\n2\n3\n9\n3\n2\n1\n2\n9\n1\n7\n9\n1";

  static bool advises(const CacheResult& result, const char* words) {
    return QString::fromStdString(result.advice->reasoning).contains(words);
  }

 private slots:
  void aColumnOfTimesIsNoPartOfTheShape() {
    // Five lengths in turn miss once each, in a cache that holds them all.
    std::string rows;
    for (int k = 0; k < 100; ++k) rows += fmt::format("{},{}\n", 3 + 11 * k, 10 + k % 5);
    TraceFileOptions named("time_ms,tokens\n" + rows);
    QCOMPARE(run_cache(named).find_run("lru", 8)->hits, 95);
    QVERIFY(run_cache(named).notes.at(0).find("time_ms") != std::string::npos);
    TraceFileOptions unclear("t,tokens\n" + rows);
    ASSAY_VERIFY_REFUSED(run_cache(unclear), "trace.csv: the column \"t\" moves one way");
    unclear.axes = {"tokens"};
    QCOMPARE(run_cache(unclear).find_run("lru", 8)->hits, 95);
  }

  void listsOnlyWhatWasAskedButMeasuresItAgainstBelady() {
    TraceFileOptions options(kTextbook);
    options.policies = {"FIFO", "unbounded", "fifo"};
    options.capacities = {3, 3};
    const CacheResult result = run_cache(options);
    QCOMPARE(result.runs.size(), 2U);
    const CacheRun& fifo = result.runs[0];
    QCOMPARE(fifo.misses(), 15);
    QCOMPARE(fifo.evictions, 12);
    QCOMPARE(fifo.gap_to_belady(), 30.0);
    QCOMPARE(fifo.regret(), 15.0 / 9);
    QCOMPARE(result.runs[1].capacity, 0);
    QCOMPARE(result.runs[1].misses(), 6);
    QCOMPARE(result.find_run("lru", 3)->misses(), 12);
    QCOMPARE(result.advice->policy, "fifo");
  }

  void seriesFollowANaiveLru() {
    const CacheOptions options{
        .generator = "drifting", .generation = {.requests = 3001}, .capacities = {20}};
    const CacheResult result = run_cache(options);
    const std::vector<int64_t> sizes = generated_trace(options).sizes;
    const CacheRun& run = *result.find_run("lru", 20);
    QCOMPARE(result.trace.checkpoints.size(), 200U);
    std::list<int64_t> recent;
    int64_t hits = 0;
    int64_t request = 0;
    for (size_t point = 0; point < result.trace.checkpoints.size(); ++point) {
      for (; request < result.trace.checkpoints[point]; ++request) {
        hits += static_cast<int64_t>(recent.remove(sizes[request]));
        recent.push_front(sizes[request]);
        if (recent.size() > 20) recent.pop_back();
      }
      QCOMPARE(run.hits_over_time[point], hits);
      for (size_t shape = 0; shape < result.trace.popular.size(); ++shape) {
        QCOMPARE(run.resident[shape][point] - '0',
                 std::ranges::count(recent, result.trace.popular[shape].sizes[0]));
      }
    }
    QCOMPARE(request, 3001);
  }

  void theTraceIsSummarised() {
    const TraceSummary trace = run_cache(TraceFileOptions(kTextbook)).trace;
    QCOMPARE(trace.shapes, 6);
    QCOMPARE(trace.popular[0].sizes, std::vector<int64_t>{9});
    QCOMPARE(trace.popular[0].requests, 6);
    QCOMPARE(trace.histogram.counts, (std::vector<int64_t>{4, 4, 3, 1, 0, 0, 2, 0, 6}));
  }

  void threadsChangeNothing() {
    CacheOptions options{.run = {.threads = 1}, .generator = "scan"};
    const CacheResult alone = run_cache(options);
    options.run.threads = 5;
    const CacheResult shared = run_cache(options);
    QCOMPARE(alone.runs.size(), 9 * 8 + 1U);
    const auto figures = [](const CacheRun& run) {
      return std::tie(run.policy, run.capacity, run.hits_over_time, run.belady_hits);
    };
    QVERIFY(std::ranges::equal(alone.runs, shared.runs, {}, figures, figures));
  }

  void adviceIsTheSmallestCapacityThatHoldsALoopAndNeverTheOracle() {
    const CacheResult result =
        run_cache({.generator = "loop", .generation = {.shapes = 20}, .capacities = {19, 20, 64}});
    QVERIFY(result.find_run("belady", 19)->hit_percent() > 90);
    QCOMPARE(result.advice->policy, "lru");
    QCOMPARE(result.advice->capacity, 20);
    QVERIFY(advises(result, "99.9%") && !advises(result, "uckets"));
    QCOMPARE(run_cache({.generator = "loop", .policies = {"belady"}}).advice->policy, "lru");
  }

  void adviceLeavesLruForAClearGain() {
    const CacheResult result =
        run_cache({.generator = "zipf", .policies = {"lru", "lfu"}, .capacities = {32}});
    QCOMPARE(result.advice->policy, "lfu");
    QVERIFY(advises(result, "for LRU"));
  }

  void adviceLeadsWithBucketsWhenOnlyTheyWouldHelp() {
    const CacheResult result =
        run_cache({.generator = "zipf", .generation = {.skew = 0}, .capacities = {32}});
    QVERIFY(result.advice->reasoning.starts_with("Use buckets"));
    Document document{Detail::Brief};
    describe(document, result);
    QVERIFY(std::stod(document.key_figures.at(0).value) > 99);
    QVERIFY(!result.buckets);
  }

  void bucketsAreLearntOnTheFirstHalfAndJudgedOnTheSecond() {
    TraceFileOptions options(
        "n\n3\n3\n4\n10\n"
        "2\n4\n9\n10\n11\n");
    options.buckets = 2;
    const BucketReport buckets = *run_cache(options).buckets;
    QCOMPARE(buckets.edges, (std::vector<int64_t>{4, 10}));
    QCOMPARE(buckets.hit_percent(buckets.learnt), 40.0);  // 4 4 10 10 16
    QCOMPARE(buckets.learnt.padding_percent, 100.0 * 8 / 36);
    QCOMPARE(buckets.powers_of_two.shapes, 3);  // 2 4 16 16 16
    QCOMPARE(buckets.powers_of_two.padding_percent, 50.0);
    QCOMPARE(buckets.none.hits, 0);
  }

  void bucketsRoundOnlyTheNamedColumn() {
    TraceFileOptions options("h,w\n1,8\n1,8\n1,8\n1,5\n2,6\n1,7\n");
    options.buckets = 1;
    ASSAY_VERIFY_REFUSED(run_cache(options), "--column, from h, w");
    options.column = "w";
    QCOMPARE(run_cache(options).buckets->learnt.shapes, 2);
  }

  void theAdviceIsACacheThatInferTakes() {
    const CacheResult result =
        run_cache({.generator = "zipf", .policies = {"s3fifo"}, .capacities = {48}});
    QCOMPARE(result.setting(), "s3fifo:48");
    for (const char* word : {"s3fifo:48", "gdsf:256MiB", "arc:7:1000B", "unbounded"}) {
      QCOMPARE(CacheChoice::parse(word).word(), word);
    }
    QCOMPARE(CacheChoice::parse("LRU:1.5 kB").limit.bytes, 1500);
    ASSAY_VERIFY_REFUSED(CacheChoice::parse("lru"), "needs a limit, as in lru:32");
    ASSAY_VERIFY_REFUSED(CacheChoice::parse("lru:0"), "at least 1");
    ASSAY_VERIFY_REFUSED(CacheChoice::parse("lru:1:2"), "two limits");
    ASSAY_VERIFY_REFUSED(CacheChoice::parse("belady:8"), "in advance");
  }

  void capacityZeroIsOnlyForUnbounded() {
    CacheOptions options{.generator = "loop", .policies = {"unbounded"}, .capacities = {0}};
    QCOMPARE(run_cache(options).runs.at(0).hits, 19'500);
    QVERIFY(!run_cache(options).advice);
    options.policies = {"lru"};
    ASSAY_VERIFY_REFUSED(run_cache(options), "at least 1, not 0");
  }

  void badInputIsNamed() {
    ASSAY_VERIFY_REFUSED(run_cache({}), "either a trace file or --generate");
    ASSAY_VERIFY_REFUSED(run_cache({.generator = "zipf", .policies = {"mru"}}), "unknown policy");
    ASSAY_VERIFY_REFUSED(run_cache({.generator = "zipf", .max_bytes = 9}), "need --model");
    ASSAY_VERIFY_REFUSED(run_cache(TraceFileOptions("n\n4\n-5\n")), "trace.csv: line 3");
  }

  void cancellingStopsARunThatIsUnderWay() {
    std::atomic<bool> replaying = false;
    const Monitor monitor{
        [&](const Progress& progress) { replaying = progress.stage.starts_with("Replaying"); },
        [&] { return replaying.load(); }};
    size_t runs = 0;
    const auto count = [&](const CacheResult& result) { runs = result.all_runs().size(); };
    QVERIFY_THROWS_EXCEPTION(Cancelled, run_cache({.generator = "zipf"}, monitor, count));
    QCOMPARE(runs, 0U);
  }
};

ASSAY_SUITE(CacheStudyTest)
#include "cache_study_test.moc"
