#include "experiments/studies/simulate/simulate_study.h"

#include <future>

#include "tests/experiments/studies/cache_trace_file.h"
#include "tests/support/suite.h"

using namespace assay;

class SimulateStudyTest : public QObject {
  Q_OBJECT

  static SimulateResult loop_with(std::vector<Change> changes) {
    return run_simulate({.generator = "loop",
                         .generation = {.requests = 1000, .shapes = 10},
                         .policies = {"lru"},
                         .capacity = 10,
                         .changes = std::move(changes)});
  }

  static Json repeated(const SimulateResult& result) {
    return run_study(find_study("simulate"), recorded_arguments("simulate", result.provenance))
        .stored()
        .json;
  }

 private slots:
  void withNoChangeItCountsAsTheCacheStudyDoes() {
    const Words policies{"lru", "fifo", "lfu", "sieve", "arc", "s3fifo", "tinylfu", "gdsf"};
    const SimulateResult live =
        run_simulate({.generator = "scan", .generation = {.requests = 3333}, .policies = policies});
    const CacheResult sweep = run_cache({.generator = "scan",
                                         .generation = {.requests = 3333},
                                         .policies = policies,
                                         .capacities = {32}});
    QCOMPARE(live.caches.size(), policies.size());
    for (const SimulatedCache& cache : live.caches)
      QCOMPARE(cache.hits, sweep.find_run(cache.policy, 32)->hits);
    QCOMPARE(live.checkpoints.back(), 3333);
  }

  // A loop of ten shapes hits always in ten entries, and never in nine.
  void eachChangeActsFromItsOwnRequest() {
    const auto hits = [](std::vector<Change> changes) {
      return loop_with(std::move(changes)).caches.back().hits;
    };
    QCOMPARE(hits({}), 990);
    QCOMPARE(hits({{333, "capacity", "9"}}), 323);
    QCOMPARE(hits({{333, "scan", "50"}}), 980);
    QCOMPARE(hits({{333, "burst", "50"}}), 980 + 42);
    QCOMPARE(hits({{333, "add", "fifo"}}), 657);
    QCOMPARE(hits({{333, "drop", "lru"}}), 323);
    QCOMPARE(hits({{333, "generate", "loop"}}), 1323);
    QCOMPARE(hits({{333, "capacity", "2"}, {400, "buckets", "1"}}) / 10, (323 + 599) / 10);
    QCOMPARE(loop_with({{400, "buckets", "1"}}).edges, std::vector<int64_t>{10});
  }

  void itShowsWhatIsHeldAndWhatWasJustEvicted() {
    const test::TraceFileOptions file("n\n5\n3\n9\n4\n");
    const SimulatedCache cache =
        run_simulate({.trace = file.trace, .policies = {"lru"}, .capacity = 2}).caches.at(0);
    QCOMPARE(cache.held, (std::vector<Shape>{{4}, {9}}));
    QCOMPARE(cache.evicted, (std::vector<Shape>{{3}, {5}}));
  }

  void aLongRunKeepsFewerPointsThatAreStillRight() {
    const SimulateResult result = run_simulate({.generator = "loop",
                                                .generation = {.requests = 9001, .shapes = 10},
                                                .policies = {"lru"},
                                                .step = 1});
    QVERIFY(result.checkpoints.size() > 1000 && result.checkpoints.size() <= 2000);
    for (size_t i = 0; i < result.checkpoints.size(); ++i) {
      QCOMPARE(result.caches[0].hits_over_time[i],
               std::max<int64_t>(0, result.checkpoints[i] - 10));
    }
  }

  void aSteeredRunRepeatsFromItsCommand() {
    const QTemporaryDir folder;
    const std::string other = folder.filePath("100%20 of a trace.csv").toStdString();
    write_trace(other, generated_trace({.generator = "loop"}));
    Steering steering;
    const auto steer = [&](const SimulateResult& now) {
      if (now.requests == 400 && now.changes.empty()) steering.change("capacity", "8");
      if (now.requests == 600 && now.refusals.empty()) steering.change("capacity", "-1");
      if (now.requests == 800 && now.changes.size() == 1) steering.change("trace", other);
      if (now.requests == 1400) steering.finish();
    };
    const SimulateResult result = run_simulate({.generator = "zipf"}, {}, steer, &steering);
    QCOMPARE(result.requests, 1400);
    QCOMPARE(result.changes, (std::vector<Change>{{400, "capacity", "8"}, {800, "trace", other}}));
    QCOMPARE(result.provenance.inputs.at(0).hash, file_hash(other));
    QVERIFY(result.refusals.at(0).find("at least 1") != std::string::npos);
    QVERIFY(repeated(result) == to_json(result));
  }

  void aFaultFarIntoATraceEndsASteeredRunAndKeepsIt() {
    std::string text = "n\n";
    for (int row = 0; row < 100'000; ++row) text += "7\n";
    const test::TraceFileOptions file(text + "seven\n");
    ASSAY_VERIFY_REFUSED(run_simulate({.trace = file.trace, .policies = {"lru"}}), "line 100002");
    Steering steering;
    const SimulateResult result =
        run_simulate({.trace = file.trace, .policies = {"lru"}}, {}, {}, &steering);
    QVERIFY(result.requests > 0 && result.notes.at(0).find("line 100002") != std::string::npos);
    QVERIFY(repeated(result)["caches"] == to_json(result)["caches"]);
  }

  void aPausedRunTakesOnlyTheStepsThatItIsGiven() {
    Steering steering;
    steering.set_paused(true);
    auto run = std::async(std::launch::async,
                          [&] { return run_simulate({.generator = "zipf"}, {}, {}, &steering); });
    steering.step();
    steering.step();
    steering.finish();
    QCOMPARE(run.get().requests, 400);
  }

  void aWrongChangeIsNamed() {
    ASSAY_VERIFY_REFUSED(loop_with({{5, "size", "1"}}),
                         "--change 5:size=1: unknown change: choose from capacity");
    ASSAY_VERIFY_REFUSED(loop_with({{5, "add", "belady"}}), "in advance");
    ASSAY_VERIFY_REFUSED(loop_with({{5, "drop", "arc"}}), "ARC is not running");
    ASSAY_VERIFY_REFUSED(loop_with({{0, "buckets", "4"}}), "no requests to learn");
    QCOMPARE(loop_with({{2000, "scan", "1"}}).notes,
             Words{"The run ended before the change at request 2000."});
  }
};

ASSAY_SUITE(SimulateStudyTest)
#include "simulate_study_test.moc"
