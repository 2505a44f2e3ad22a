#include <QTemporaryDir>
#include <algorithm>

#include "engine/formats/file.h"
#include "engine/optimize/run_history.h"
#include "experiments/studies/optimize/optimize_regret.h"
#include "tests/support/suite.h"

using namespace assay;

class OptimizeSteeringTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;

  static OptimizeOptions stream_of(int problems, std::vector<Change> changes = {}) {
    return {.stream = {problems, {.rows = 30, .columns = 5}, {ObjectiveKind::Lasso, 30, 5}},
            .changes = std::move(changes)};
  }

  // Each problem's choice and counts.
  static Words story_of(const OptimizeResult& result) {
    return names_in(result.problems, [](const ProblemOutcome& problem) {
      std::string line =
          fmt::format("{} {}", format_word(problem.chosen), problem.expected_scores[0]);
      for (const RunSummary& run : problem.runs) line += fmt::format(" {}", run.passes);
      return line;
    });
  }

  static OptimizeResult repeated(const OptimizeResult& result) {
    const auto saved = from_json<OptimizeResult>(to_json(result));
    return run_study(find_study("optimize"), recorded_arguments("optimize", saved.provenance))
        .as<OptimizeResult>();
  }

  // `steer` is called once after each number of problems.
  static OptimizeResult steered(const OptimizeOptions& options,
                                const std::function<void(size_t, Steering&)>& steer) {
    Steering steering;
    size_t seen = 0;
    const auto on_update = [&](const OptimizeResult& so_far) {
      if (so_far.problems.size() > seen) steer(++seen, steering);
    };
    return run_optimize(options, {}, on_update, &steering);
  }

 private slots:
  void each_change_alters_what_follows_and_nothing_before() {
    OptimizeOptions options = stream_of(14);
    options.learning.use_prior = false;
    const Words plain = story_of(run_optimize(options));
    for (const Change& change : std::vector<Change>{{6, "objective", "hinge,batch=4"},
                                                    {6, "drift", "5"},
                                                    {6, "exploration", "0"},
                                                    {6, "forgetting", "0.5"},
                                                    {6, "no-prior", "false"},
                                                    {6, "feedback", "all"},
                                                    {6, "history", "wipe"}}) {
      options.changes = {change};
      const Words story = story_of(run_optimize(options));
      QVERIFY2(std::equal(plain.begin(), plain.begin() + 6, story.begin()), change.name.c_str());
      QVERIFY2(story != plain, change.name.c_str());
    }
  }

  void a_change_of_family_replaces_the_turn_at_halfway_only_if_that_is_to_come() {
    const OptimizeResult early = run_optimize(stream_of(6, {{2, "rows", "20"}}));
    QVERIFY(!early.regime_change && early.problems[5].objective == ObjectiveKind::LeastSquares);
    const OptimizeResult late = run_optimize(stream_of(6, {{4, "rows", "20"}}));
    QVERIFY(late.regime_change == 3 && late.problems[5].objective == ObjectiveKind::Lasso);
    QVERIFY(late.problems[3].rows == 30 && late.problems[4].rows == 20);
    QCOMPARE(names_in(marks_of(late), &StreamMark::label), (Words{"second half", "rows=20"}));
  }

  void a_drift_goes_by_equal_ratios_and_on_from_where_it_was() {
    const OptimizeResult result =
        run_optimize(stream_of(8, {{1, "drift", "2"}, {1, "rows", "240"}, {3, "rows", "15"}}));
    std::vector<int64_t> rows(result.problems.size());
    std::ranges::transform(result.problems, rows.begin(), &ProblemOutcome::rows);
    QCOMPARE(rows, (std::vector<int64_t>{30, 60, 120, 60, 30, 15, 15, 15}));
  }

  void a_steered_run_that_was_finished_early_is_repeated_by_its_command() {
    OptimizeOptions options = stream_of(12, {{1, "exploration", "3"}, {11, "history", "wipe"}});
    options.learning.use_prior = false;
    const OptimizeResult result = steered(options, [](size_t seen, Steering& steering) {
      if (seen == 3) steering.change("rows", "1");
      if (seen == 4) steering.change("history", "wipe");
      if (seen == 7) steering.change("objective", "logistic,condition=10");
      if (seen == 9) steering.change("forgetting", "0.1");
      if (seen == 9) steering.finish();
    });
    QCOMPARE(result.problems.size(), 9U);
    QCOMPARE(result.changes, (std::vector<Change>{{1, "exploration", "3"},
                                                  {4, "history", "wipe"},
                                                  {7, "objective", "logistic,condition=10"}}));
    const OptimizeResult again = repeated(result);
    QCOMPARE(story_of(again), story_of(result));
    QCOMPARE(again.provenance.options, result.provenance.options);
  }

  void a_folder_that_is_finished_at_once_is_still_a_stream() {
    const std::filesystem::path set = folder_.filePath("set").toStdString();
    std::filesystem::create_directory(set);
    for (const char* name : {"a.libsvm", "b.libsvm", "c.libsvm"}) {
      write_file(set / name, "1 1:1\n-1 1:2\n");
    }
    Steering steering;
    steering.finish();
    const OptimizeResult result = run_optimize({.input = set}, {}, {}, &steering);
    QCOMPARE(result.problems.size(), 2U);
    QCOMPARE(story_of(repeated(result)), story_of(result));
    ASSAY_VERIFY_REFUSED(run_optimize({.input = set, .changes = {{1, "rows", "9"}}}),
                         "cannot be changed");
  }

  void wiping_makes_the_selector_forget_and_leaves_the_file_its_runs() {
    OptimizeOptions options = stream_of(4);
    options.history = folder_.filePath("kept.db").toStdString();
    const OptimizeResult fresh = run_optimize(options);
    options.changes = {{0, "history", "wipe"}};
    QCOMPARE(story_of(run_optimize(options)), story_of(fresh));
    QCOMPARE(read_history(options.history).size(), 8U);
  }
};

ASSAY_SUITE(OptimizeSteeringTest)
#include "optimize_steering_test.moc"
