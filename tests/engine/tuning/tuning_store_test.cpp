#include "assay/tuning/tuning_store.h"

#include <SQLiteCpp/SQLiteCpp.h>

#include <QScopeGuard>
#include <cmath>
#include <set>
#include <thread>

#include "assay/tuning/layer_sizes.h"
#include "engine/formats/file.h"
#include "tests/support/planted_records.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::test;

class TuningStoreTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;
  std::filesystem::path file_;
  // As in tests/stored/tuning-v1.sqlite.
  const LayerTuning sample_{
      {{{ConvolutionAlgorithm::Direct}, {2, 0.25}, 1e-7, false, 64, 128},
       {{ConvolutionAlgorithm::FftBased, {26, 10}}, {0.5, 0.125}, HUGE_VAL, true, 1 << 20, 4096}},
      1000};

  bool holds_the_sample(const TuningRecords& records, const std::string& key) const {
    const auto fields = [](const MethodTrial& trial) {
      return std::tie(trial.method, trial.time.median_ms, trial.time.noise_ms, trial.error,
                      trial.rejected, trial.scratch_bytes, trial.weight_bytes);
    };
    return records.layers.contains(key) &&
           records.layers.at(key).evicted_bytes == sample_.evicted_bytes &&
           std::ranges::equal(records.layers.at(key).trials, sample_.trials, {}, fields, fields);
  }

  SQLite::Database database() const { return {file_.string(), SQLite::OPEN_READWRITE}; }

 private slots:
  void init() {
    file_ = folder_.filePath(QTest::currentTestFunction()).toStdString() + "/new/records";
  }

  void records_come_back_for_their_own_machine_only() {
    TuningStore store(file_, "mine");
    QVERIFY(!store.load().hints && !exists(file_.parent_path()));
    store.save("layer", {{{.time = {9, 0}}}});
    store.save("layer", sample_);
    store.save(ConvolutionPerformanceHints{});
    store.save(kPlantedHints);
    QCOMPARE(store.problem(), "");
    QVERIFY(store.load().hints == kPlantedHints && holds_the_sample(store.load(), "layer"));
    QCOMPARE(database().execAndGet("SELECT count(*) FROM trials").getInt(), 2);
    const TuningRecords other = TuningStore(file_, "another").load();
    QVERIFY(!other.hints && other.layers.empty());
  }

  void times_that_other_work_held_up_replace_no_record() {
    TuningStore store(file_, "mine");
    store.save("layer", sample_);
    store.save("layer", {.trials = {{.time = {9, 0}}}, .disturbed = true});
    QVERIFY(holds_the_sample(store.load(), "layer"));
  }

  void the_key_tells_vector_paths_and_threads_apart() {
    const std::set keys{machine_key({Isa::Portable, 1}), machine_key({Isa::Portable, 2}),
                        machine_key({Isa::Avx2, 1})};
    QCOMPARE(keys.size(), 3U);
    QVERIFY(keys.begin()->starts_with(cpu_name()));
  }

  void a_file_of_version_1_is_read() {
    create_directories(file_.parent_path());
    write_file(file_, read_file(ASSAY_SOURCE_DIR "/tests/stored/tuning-v1.sqlite"));
    const TuningRecords records = TuningStore(file_, "sample").load();
    QVERIFY(records.hints == kPlantedHints);
    QVERIFY(holds_the_sample(records, layer_key(square_layer(7, 8, 32), Scheme::Fp32)));
  }

  void a_damaged_file_has_no_records_and_is_started_afresh() {
    TuningStore store(file_, "mine");
    store.save("layer", sample_);
    const std::string whole = read_file(file_);
    database().exec("DROP TABLE trials");
    for (const std::string& bytes : {read_file(file_), whole.substr(0, whole.size() / 2),
                                     whole.substr(0, 1), std::string(5000, 'x')}) {
      write_file(file_, bytes);
      QVERIFY(store.load().layers.empty());
      store.save("layer", sample_);
      QVERIFY2(holds_the_sample(store.load(), "layer"), store.problem().c_str());
    }
  }

  void a_record_that_makes_no_sense_is_left_out() {
    TuningStore store(file_, "mine");
    for (const char* key : {"negative", "unknown", "sound"}) store.save(key, sample_);
    store.save(kPlantedHints);
    database().exec(
        "UPDATE trials SET time_ms = -1 WHERE id = 1; UPDATE trials SET algorithm = 'x' WHERE "
        "id = 2; UPDATE hints SET memory_bandwidth = 'fast'");
    const TuningRecords records = store.load();
    QVERIFY(!records.hints && records.layers.size() == 1 && holds_the_sample(records, "sound"));
  }

  void a_locked_unwritable_or_newer_file_is_left_alone() {
    TuningStore(file_, "mine").save("layer", sample_);
    const auto takes_nothing = [&](const std::filesystem::path& file) {
      TuningStore store(file, "mine");
      store.save(kPlantedHints);
      return !store.problem().empty() && store.load().layers.empty();
    };
    {
      SQLite::Database holder = database();
      holder.exec("BEGIN EXCLUSIVE");
      QVERIFY(takes_nothing(file_));
    }
    QVERIFY(takes_nothing(file_ / "under a file") && takes_nothing(file_.parent_path()));
    QVERIFY(takes_nothing({}));
    database().exec("PRAGMA user_version = 2");
    const std::string newer = read_file(file_);
    QVERIFY(takes_nothing(file_) && read_file(file_) == newer);
  }

  void writers_take_turns() {
    std::vector<std::jthread> writers(4);
    for (size_t i = 0; i < writers.size(); ++i) {
      writers[i] =
          std::jthread([&, i] { TuningStore(file_, "m").save(std::to_string(i), sample_); });
    }
    writers.clear();
    QCOMPARE(TuningStore(file_, "m").load().layers.size(), 4U);
  }

  void the_oldest_records_make_way() {
    TuningStore store(file_, "mine");
    store.save("oldest", sample_);
    database().exec(
        fmt::format("WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < {}) "
                    "INSERT INTO layers SELECT i, 'another', i, 0 FROM n",
                    kMostTuningRecords));
    store.save("newest", sample_);
    QVERIFY(store.load().layers.size() == 1 && holds_the_sample(store.load(), "newest"));
  }

  void the_file_is_in_the_users_cache_folder() {
    const auto restore = qScopeGuard([own = qgetenv("ASSAY_CACHE_DIR"), home = qgetenv("HOME"),
                                      all = qgetenv("XDG_CACHE_HOME")] {
      qputenv("ASSAY_CACHE_DIR", own);
      qputenv("HOME", home);
      qputenv("XDG_CACHE_HOME", all);
    });
    qputenv("HOME", "/users-home");
    qputenv("XDG_CACHE_HOME", "/caches");
    qputenv("ASSAY_CACHE_DIR", "/own");
    QCOMPARE(default_tuning_file(), "/own/tuning-v1.sqlite");
    qunsetenv("ASSAY_CACHE_DIR");
    QCOMPARE(default_tuning_file(), "/caches/assay/tuning-v1.sqlite");
    qputenv("XDG_CACHE_HOME", "relative");
    QCOMPARE(default_tuning_file(), "/users-home/.cache/assay/tuning-v1.sqlite");
  }
};

ASSAY_SUITE(TuningStoreTest)
#include "tuning_store_test.moc"
