#include "assay/onnx/import.h"
#include "assay/skeleton/dynamic_skeleton.h"
#include "experiments/studies/cache/cache_advice.h"
#include "experiments/studies/cache/cache_dimensions.h"
#include "experiments/studies/cache/cache_replay.h"
#include "tests/experiments/studies/cache_trace_file.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::test;

class CacheBuildsTest : public QObject {
  Q_OBJECT

  static int64_t bytes_for_batch(int64_t batch) {
    const std::vector layouts{Layout(DType::Float32, {batch, 1, 28, 28})};
    return SkeletonCompiler(import_onnx(kBatchedModel)).compile(layouts).bytes();
  }

  // ids: <batch> x <length>, and state: 2 x <batch> x ?
  static DimensionBinding bind(const std::vector<std::string>& columns,
                               const std::vector<std::string>& rules) {
    Graph graph;
    using Dimensions = std::vector<Dimension>;
    graph.inputs = {
        {graph.add_value("ids"), DType::Int64, Dimensions{{{}, "batch"}, {{}, "length"}}},
        {graph.add_value("state"), DType::Float32, Dimensions{{2}, {{}, "batch"}, {}}}};
    return {graph, columns, rules};
  }

  // A loop over 100 lengths. Each takes 1 ms to build, and the cache holds `bytes` for an entry.
  static CacheAdvice advice_on_loop(int64_t bytes, double run_ms, std::vector<int64_t> capacities) {
    const CacheOptions options{.generator = "loop",
                               .generation = {.requests = 4000, .shapes = 100},
                               .policies = {"lru"},
                               .capacities = std::move(capacities)};
    CacheResult result = run_cache(options);
    result.model = CacheModel{.inputs = {}, .uncached_build_ms = 4000};
    for (CacheRun& run : result.runs) {
      run.skeletons = SkeletonCosts{};
      run.skeletons->requests = run.requests;
      run.skeletons->build_ms = static_cast<double>(run.misses());
      run.skeletons->peak_bytes = run.capacity * bytes;
    }
    return advise_on_cache(result, generated_trace(options), run_ms, {}).value();
  }

 private slots:
  void theRecommendedCacheFitsTheMemoryThatItWouldGet() {
    constexpr int64_t kMib = 1 << 20;
    const CacheAdvice roomy = advice_on_loop(kMib, 0, {2, 128});
    QCOMPARE(roomy.capacity, 128);
    QVERIFY(QString::fromStdString(roomy.reasoning).contains("It holds up to 128 MiB."));
    QCOMPARE(advice_on_loop(64 * kMib, 0, {2, 128}).capacity, 2);
    const CacheAdvice hopeless = advice_on_loop(4096 * kMib, 0, {2, 128});
    QCOMPARE(hopeless.capacity, 2);
    QVERIFY(QString::fromStdString(hopeless.reasoning).contains("would hit less"));
  }

  void bucketsAreNotAdvisedWhereTheirPaddingCostsMoreThanBuilding() {
    QVERIFY(advice_on_loop(1, 4000, {2}).buckets);
    const CacheAdvice slow = advice_on_loop(1, 4e6, {2});
    QVERIFY(!slow.buckets);
    QVERIFY(QString::fromStdString(slow.reasoning).contains("more than all the building"));
  }

  void dimensionsAreFilledByRuleThenByNameThenAsABatchOfOne() {
    const DimensionBinding binding = bind({"unused", "length"}, {"64=state:2"});
    QCOMPARE(binding.used_part_of({{"unused", "length"}, {1, 2, 3, 4}}),
             (Trace{{"length"}, {2, 4}}));
    QCOMPARE(binding.layouts(std::vector<int64_t>{7}),
             (std::vector{Layout(DType::Int64, {1, 7}), Layout(DType::Float32, {2, 1, 64})}));
    QCOMPARE(bind({"n", "length"}, {"n=ids:0", "9=length", "length=state:2"}).describe(),
             (std::vector<std::string>{"ids: <n>x9", "state: 2x<n>x<length>"}));
  }

  void dimensionsThatDoNotFitAreListed() {
    ASSAY_VERIFY_REFUSED(bind({"n"}, {}), "length (ids:1), state:2. The trace has n: say");
    ASSAY_VERIFY_REFUSED(bind({"n"}, {"4=length", "4=state:2"}), "no column fills batch (ids:0)");
    ASSAY_VERIFY_REFUSED(bind({"n"}, {"n=state:0"}), "no open dimension \"state:0\"");
    ASSAY_VERIFY_REFUSED(bind({"n"}, {"m=length"}), "no column \"m\"");
    ASSAY_VERIFY_REFUSED(bind({"n"}, {"n=batch", "2=state:1"}), "already fills");
    ASSAY_VERIFY_REFUSED(bind({"n"}, {"length"}), "COLUMN=SYMBOL");
  }

  void onlyEvidentSourcesAreGuessed() {
    using Names = std::vector<std::string>;
    const std::vector<OpenDimension> open{{"n", "x:0", true}, {"h", "x:2"}, {"w", "x:3"}};
    QCOMPARE(guess_dimension_sources(open, {"rows", "cols"}), (Names{"1", "rows", "cols"}));
    QCOMPARE(guess_dimension_sources(open, {"cols", "h"}), (Names{"1", "h", "cols"}));
    QCOMPARE(guess_dimension_sources(open, {"Width", "Height"}), (Names{"1", "Height", "Width"}));
    QCOMPARE(guess_dimension_sources(open, {"a", "b"}), (Names{"1", "", ""}));
    QCOMPARE(guess_dimension_sources({open[0]}, {"rows"}), Names{"rows"});
    QCOMPARE(guess_dimension_sources({open[0]}, {"rows", "cols"}), Names{""});
    QCOMPARE(guess_dimension_sources({open[0]}, {"BatchSize"}), Names{"BatchSize"});
    QCOMPARE(guess_dimension_sources({open[0]}, {"tokens"}), Names{""});
  }

  void memoryIsThatOfTheResidentSkeletons() {
    TraceFileOptions options("batch,other\n8,1\n4,2\n8,3\n1,4\n2,5\n");
    options.model = kBatchedModel;
    options.policies = {"lru"};
    options.capacities = {2};
    const CacheResult result = run_cache(options);
    const SkeletonCosts& costs = *result.runs.at(0).skeletons;
    QCOMPARE(result.runs[0].hits, 1);
    QCOMPARE(costs.hits, 1);
    QCOMPARE(costs.peak_bytes, bytes_for_batch(8) + bytes_for_batch(4));
    QCOMPARE(costs.final_bytes, bytes_for_batch(1) + bytes_for_batch(2));
    QVERIFY(costs.build_ms_over_time[1] > costs.build_ms_over_time[0]);
    QCOMPARE(costs.build_ms_over_time[2], costs.build_ms_over_time[1]);  // The hit.
    QVERIFY(result.model->shared_weight_bytes > 0);
  }

  void underAByteLimitRunsHitAsRealCachesOfSkeletonsDo() {
    const int64_t limit = bytes_for_batch(10);  // The largest batches never fit.
    const CacheOptions options{.generator = "zipf",
                               .generation = {.requests = 120, .shapes = 12},
                               .policies = {"lru", "arc", "sieve", "s3fifo"},
                               .capacities = {limit},
                               .is_in_bytes = true,
                               .model = kBatchedModel,
                               .dimensions = {"length=batch"},
                               .run_seconds = 0};
    const auto result = restore<CacheResult>(store(run_cache(options)));
    QCOMPARE(result.runs.size(), 4);
    QVERIFY(result.setting().ends_with("B"));
    for (const CacheRun& run : result.runs) {
      DynamicSkeleton<AnyPolicy> real({0, static_cast<size_t>(limit)},
                                      find_policy(run.policy).make(0, {}),
                                      model_builder(SkeletonCompiler(import_onnx(kBatchedModel))));
      for (const int64_t batch : generated_trace(options).sizes) {
        real.skeleton_for(std::vector{Layout(DType::Float32, {batch, 1, 28, 28})});
      }
      QVERIFY(run.hits > 0);
      QCOMPARE(run.hits, real.statistics().hits);
      QVERIFY(run.skeletons->peak_bytes <= limit);
      QVERIFY(run.skeletons->least_build_ms <= run.skeletons->build_ms);
    }
  }

  void everyRunHasItsBuildTimeAndLatency() {
    TraceFileOptions options("batch\n1\n1\n2\n3\n1\n4\n2\n1\n");
    options.model = kBatchedModel;
    const Json result = to_json(run_cache(options));
    QCOMPARE(result["model"]["shapes_run"].get<int>(), 4);
    for (const Json& run : result["runs"]) {
      QVERIFY(run.at("build_ms") > 0 && run["skeletons"]["latency"].at("p50_ms") > 0);
    }
  }

  // Shape 1 takes 10 ms to build and 1 ms to run, and shape 2 takes 100 and 2.
  void missesAreChargedTheirShapesCosts() {
    const PreparedTrace trace({{"n"}, {1, 1, 1, 1, 1, 1, 2, 1, 1, 2}}, "", 0);
    const ShapeCosts costs{{{1, 1, 10, 1}, {1, 1, 100, 2}}, 10, true};
    const SkeletonCosts paid = *replay_trace(trace, find_policy("lru"), {1}, costs, {}).skeletons;
    QCOMPARE(paid.build_ms, 220);
    QCOMPARE(paid.latency->p50_ms, 1);
    QCOMPARE(paid.latency->p90_ms, 102);
    QCOMPARE(least_build_ms(trace, {2}, costs), 110);
    // Of the 10 steps of room, shape 2 takes 3, six of shape 1's reuses take 6, and the last
    // needs 2.
    QCOMPARE(least_build_ms(trace, {1}, costs), 115);
  }

  void whenTimeRunsOutTheCostsSayWhatTheyCover() {
    TraceFileOptions options("batch\n1\n2\n1\n");
    options.model = kBatchedModel;
    options.build_seconds = 1e-12;
    const CacheResult result = run_cache(options);
    const CacheRun& run = *result.find_run("lru", 2);
    QCOMPARE(run.hits, 1);
    QCOMPARE(run.skeletons->requests, 1);
    QVERIFY(QString::fromStdString(result.notes.at(0)).contains("first 1 of 3 requests"));
  }

  void aRefusedShapeNamesItsRequest() {
    TraceFileOptions options("batch\n1\n1\n2000000000\n");
    options.model = kBatchedModel;
    ASSAY_VERIFY_REFUSED(run_cache(options), "request 3 (batch = 2000000000)");
  }
};

ASSAY_SUITE(CacheBuildsTest)
#include "cache_builds_test.moc"
