#include "engine/optimize/run_history.h"

#include <SQLiteCpp/Database.h>
#include <sys/wait.h>
#include <unistd.h>

#include <QTemporaryDir>
#include <algorithm>
#include <cmath>
#include <csignal>

#include "assay/optimize/algorithm_selector.h"
#include "engine/formats/file.h"
#include "tests/support/suite.h"

using namespace assay;

class RunHistoryTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;

  std::filesystem::path path(const char* name) const {
    return folder_.filePath(name).toStdString();
  }

  static std::vector<RecordedRun> runs(size_t count, double score) {
    return {count, {OptimizationAlgorithm::Adam, score, {}}};
  }

  static void edit(const std::filesystem::path& file, const char* sql) {
    SQLite::Database(file.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE).exec(sql);
  }

  template <class Work>
  static pid_t in_child(const Work& work) {
    const pid_t child = fork();
    if (child < 0) qFatal("fork failed");
    if (child == 0) _exit(test::message_of<std::exception>(work).isEmpty() ? 0 : 1);
    return child;
  }

  static int status_of(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    return status;
  }

  static void verify_refused_untouched(const std::filesystem::path& file, const char* cause) {
    const std::string before = read_file(file);
    ASSAY_VERIFY_REFUSED(read_history(file), cause);
    ASSAY_VERIFY_REFUSED(append_history(file, runs(1, 0.5)), file.filename().c_str());
    QVERIFY(read_file(file) == before);
  }

 private slots:
  void runs_come_back_whole_and_in_order() {
    QVERIFY(read_history(path("new")).empty());
    const ProblemContext context{
        {.size = 1LL << 40, .condition_number = HUGE_VAL, .sparsity = 0.25},
        {false, true, true, 2.5, 8}};
    append_history(path("new"), runs(2, 0));
    append_history(path("new"), {{{OptimizationAlgorithm::LBFGS, 0.625, context}}});
    const std::vector<RecordedRun> read = read_history(path("new"));
    QCOMPARE(read.size(), 3U);
    QVERIFY(read[2].algorithm == OptimizationAlgorithm::LBFGS && read[2].score == 0.625);
    QVERIFY(read[2].context.characteristics == context.characteristics);
    QVERIFY(read[2].context.traits == context.traits);
  }

  void only_the_latest_runs_are_kept() {
    append_history(path("full"), runs(AdaptiveAlgorithmSelector::kMostRuns, 0));
    append_history(path("full"), runs(3, 1));
    QCOMPARE(read_history(path("full")).size(), AdaptiveAlgorithmSelector::kMostRuns);
    QCOMPARE(read_history(path("full")).back().score, 1.0);
  }

  void a_file_of_version_1_is_read_and_added_to() {
    write_file(path("v1"), read_file(ASSAY_SOURCE_DIR "/tests/stored/history-v1.sqlite"));
    append_history(path("v1"), runs(1, 0.5));
    const std::vector<RecordedRun> read = read_history(path("v1"));
    QCOMPARE(read.size(), 5U);
    QCOMPARE(read[0].algorithm, OptimizationAlgorithm::ConjugateGradient);
    QCOMPARE(read[0].context.characteristics.size, 8000);
    QVERIFY(read[3].context.traits == (ProblemTraits{false, true, true, 25, 62.5}));
  }

  void two_writers_lose_nothing() {
    const auto writer = [&](double score) {
      return in_child([&] {
        for (int i = 0; i < 20; ++i) append_history(path("shared"), runs(2, score));
      });
    };
    const std::array writers{writer(0), writer(1)};
    for (const pid_t child : writers) QCOMPARE(status_of(child), 0);
    const std::vector<RecordedRun> read = read_history(path("shared"));
    QCOMPARE(read.size(), 80U);
    QCOMPARE(std::ranges::count(read, 1.0, &RecordedRun::score), 40);
  }

  void a_killed_writer_leaves_whole_batches() {
    size_t kept = 0;
    for (int round = 0; round < 20; ++round) {
      const pid_t child = in_child([&] {
        while (true) append_history(path("killed"), runs(50, 0.5));
      });
      usleep(1000 * round);
      kill(child, SIGKILL);
      QVERIFY(WIFSIGNALED(status_of(child)));
      const size_t count = read_history(path("killed")).size();
      QVERIFY(count >= kept && count % 50 == 0);
      kept = count;
    }
  }

  void a_kill_with_the_file_half_rewritten_is_rolled_back() {
    append_history(path("torn"), runs(2000, 0.5));
    const std::string before = read_file(path("torn"));
    status_of(in_child([&] {
      SQLite::Database database(path("torn").string(), SQLite::OPEN_READWRITE);
      // With so small a cache, changed pages reach the file before the commit.
      database.exec("PRAGMA cache_size = 1; BEGIN; UPDATE runs SET score = 0.25");
      raise(SIGKILL);
    }));
    QVERIFY(read_file(path("torn")) != before);
    QCOMPARE(std::ranges::count(read_history(path("torn")), 0.5, &RecordedRun::score), 2000);
  }

  void damaged_newer_and_foreign_files_are_refused_and_left_untouched() {
    for (const char* name : {"newer", "cut", "impossible"})
      append_history(path(name), runs(500, 1));
    edit(path("newer"), "PRAGMA user_version = 2");
    verify_refused_untouched(path("newer"), "format version 2");
    std::filesystem::resize_file(path("cut"), 10'000);
    verify_refused_untouched(path("cut"), "malformed");
    edit(path("impossible"), "UPDATE runs SET score = 7 WHERE id = 3");
    verify_refused_untouched(path("impossible"), "run 3: its score");
    edit(path("foreign"), "CREATE TABLE notes (text)");
    verify_refused_untouched(path("foreign"), "not a history");
    write_file(path("byte"), "x");
    verify_refused_untouched(path("byte"), "not a history");
    write_file(path("text"), std::string(5000, 'x'));
    verify_refused_untouched(path("text"), "not a database");
  }
};

ASSAY_SUITE(RunHistoryTest)
#include "run_history_test.moc"
