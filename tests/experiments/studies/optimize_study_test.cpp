#include <QTemporaryDir>
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "assay/optimize/algorithm_selector.h"
#include "engine/formats/file.h"
#include "engine/optimize/run_history.h"
#include "experiments/studies/optimize/optimize_regret.h"
#include "experiments/studies/optimize/optimize_stream.h"
#include "experiments/studies/optimize/optimize_study.h"
#include "tests/experiments/studies/data_of.h"
#include "tests/support/suite.h"

using namespace assay;

class OptimizeStudyTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;
  const OptimizeOptions short_stream_{
      .stream = {6, {.rows = 30, .columns = 5}, {ObjectiveKind::Hinge, 30, 5}}};

  std::filesystem::path write(const char* name, std::string_view text) const {
    const std::filesystem::path path = folder_.filePath(name).toStdString();
    std::filesystem::create_directories(path.parent_path());
    write_file(path, text);
    return path;
  }

 private slots:
  void a_stream_teaches_the_selector_only_the_runs_that_it_chose() {
    OptimizeOptions options = short_stream_;
    options.history = write("taught.db", "");
    std::vector<size_t> sizes;
    const OptimizeResult result = run_optimize(
        options, {}, [&](const OptimizeResult& grown) { sizes.push_back(grown.problems.size()); });
    QCOMPARE(sizes, (std::vector<size_t>{1, 2, 3, 4, 5, 6}));
    QCOMPARE(result.regime_change, 3);
    QCOMPARE(result.problems[2].objective, ObjectiveKind::LeastSquares);
    QCOMPARE(result.problems[3].objective, ObjectiveKind::Hinge);
    QCOMPARE(read_history(options.history).size(), 6U);

    AdaptiveAlgorithmSelector replay;
    for (const ProblemOutcome& problem : result.problems) {
      const auto traits = ProblemTraits::of(problem.objective, 30, 5, 0);
      QCOMPARE(problem.chosen, replay.select_algorithm_adaptive(problem.characteristics, traits));
      replay.record_performance(problem.chosen, problem.runs.at(index_of(problem.chosen)).score,
                                problem.characteristics, traits);
      for (const auto each : kOptimizationAlgorithms) {
        QCOMPARE(problem.scores[index_of(each)], replay.get_algorithm_score(each));
      }
    }
  }

  void regrets_are_geometric_means_over_the_oracle() {
    const OptimizeResult result = run_optimize(short_stream_);
    const auto regret_of = [&](const auto& choose) {
      double product = 1;
      for (const ProblemOutcome& problem : result.problems) {
        product *= problem.runs[index_of(std::invoke(choose, problem))].cost /
                   std::ranges::min(problem.runs, {}, &RunSummary::cost).cost;
      }
      return std::pow(product, 1.0 / 6);
    };
    const RunningRegret& regret = *result.problems.back().regret;
    QCOMPARE(regret.adaptive, regret_of(&ProblemOutcome::chosen));
    QCOMPARE(regret.fixed_rule, regret_of(&ProblemOutcome::fixed_rule));
    double least = HUGE_VAL;
    for (const auto each : kOptimizationAlgorithms) {
      least = std::min(least, regret_of([=](const ProblemOutcome&) { return each; }));
    }
    QCOMPARE(regret.best_single, least);
  }

  void the_selector_adapts_after_the_default_streams_change_of_regime() {
    const OptimizeResult result = run_optimize({});
    const ProblemOutcome& first = result.problems.at(*result.regime_change);
    const ProblemOutcome& last = result.problems.back();
    QVERIFY(first.chosen != first.oracle);
    const auto hits = std::ranges::count_if(std::span(result.problems).last(10),
                                            [](const auto& p) { return p.chosen == p.oracle; });
    QVERIFY(hits >= 7);
    QVERIFY(last.regret->adaptive < std::min(last.regret->best_single, last.regret->fixed_rule));
    QVERIFY(result.maps.front().choices != result.maps.back().choices);
  }

  void with_no_prior_the_selector_recovers_from_a_change_of_family() {
    const OptimizeResult result = run_optimize(
        {.stream = {80, {.rows = 60, .columns = 20}, {ObjectiveKind::Logistic, 60, 20}},
         .learning = {.use_prior = false}});
    const std::vector<RunningRegret> recent = recent_regrets(result.problems);
    QVERIFY(recent.at(49).adaptive > 1.3);
    for (const int end : {39, 79}) QVERIFY(recent.at(end).adaptive < kGoodRegret);
    QVERIFY(result.maps.front().choices != result.maps.back().choices);
  }

  void every_map_has_its_problems_choice_where_the_problem_is() {
    OptimizeOptions options = short_stream_;
    options.learning.use_prior = false;
    const OptimizeResult result = run_optimize(options);
    QCOMPARE(result.maps.size(), result.problems.size());
    for (const ChoiceMap& map : result.maps) {
      const ProblemOutcome& problem = result.problems.at(map.problems_seen);
      const auto column = std::lround(2 * std::log10(problem.characteristics.condition_number));
      QCOMPARE(map.choices.at(column), problem.chosen);
    }
  }

  void the_selector_is_told_the_condition_number_of_the_spectrum_on_show() {
    // The second differences of 40 points, which a cheap estimate cannot fathom.
    std::string text = "%%MatrixMarket matrix coordinate real symmetric\n40 40 79\n1 1 2\n";
    for (int i = 2; i <= 40; ++i) text += fmt::format("{0} {0} 2\n{0} {1} -1\n", i, i - 1);
    const ProblemOutcome problem =
        run_optimize({.input = write("chain.mtx", text), .run_all = true}).problems.at(0);
    QCOMPARE(problem.characteristics.condition_number,
             problem.spectrum.front() / problem.spectrum.back());
    QVERIFY(problem.reasoning.find("condition number 681)") != std::string::npos);
    QVERIFY(problem.optimum < 1e-20);
  }

  void a_profile_is_the_share_solved_within_each_regret() {
    std::vector<ProblemOutcome> problems(4);
    for (size_t i = 0; i < problems.size(); ++i) {
      problems[i].runs.assign(
          5, {.diagnosis = Diagnosis::Converged, .finding = "", .cost = 10, .curve = {}});
      problems[i].runs[0].cost = i < 2 ? 30 : 10;
    }
    problems[0].runs[0].diagnosis = Diagnosis::Stalled;
    const std::vector<PerformanceProfile> profiles = performance_profiles(problems);
    QCOMPARE(profiles[0].steps, (std::vector<std::array<double, 2>>{{1, 0.5}, {3, 0.75}}));
    QCOMPARE(profiles[1].share_within(1), 1.0);
    QCOMPARE(profiles.back().steps, profiles[0].steps);
  }

  void targets_are_the_rhs_else_the_labels_else_the_row_sums() {
    const auto solves_to = [](const OptimizeOptions& options, double first, double second) {
      const std::vector<double> weights = run_optimize(options).weights;
      return std::abs(weights.at(0) - first) + std::abs(weights.at(1) - second) < 1e-5;
    };
    const auto labelled = write("two.libsvm", "4 1:2\n2 2:4\n");
    QVERIFY(solves_to({.input = labelled, .rhs = write("rhs.csv", "6\n8\n")}, 3, 2));
    QVERIFY(solves_to({.input = labelled}, 0.5, -0.25));
    QVERIFY(solves_to({.input = write("table.csv", "a,label,b\n2,6,0\n0,8,4\n")}, 3, 2));
    const auto plain = write("plain.csv", "2,1\n0,4\n");
    QVERIFY(solves_to({.input = plain}, 1, 1));
    ASSAY_VERIFY_REFUSED(run_optimize({.input = plain, .objective = ObjectiveKind::Hinge}),
                         "plain.csv: hinge needs labels");
    ASSAY_VERIFY_REFUSED(run_optimize({.input = plain, .rhs = write("long.csv", "1\n2\n3\n")}),
                         "long.csv: it has 3 values");
    ASSAY_VERIFY_REFUSED(run_optimize({.input = plain, .rhs = plain}), "one row or one column");
  }

  void a_note_says_when_the_targets_are_not_the_files_own() {
    const auto notes_on = [&](const char* name, std::string_view text) {
      return run_optimize({.input = write(name, text)}).problems.at(0).notes;
    };
    QVERIFY(notes_on("coded.libsvm", "4 1:2\n2 2:4\n").at(0).starts_with("The labels 2 and 4"));
    QVERIFY(notes_on("bare.csv", "2,1\n0,4\n").at(0).ends_with("the sums of the rows."));
    QVERIFY(notes_on("signs.libsvm", "1 1:2\n-1 2:4\n").empty());
    QVERIFY(notes_on("values.libsvm", "1 1:2\n2 2:4\n3 1:1\n").empty());
  }

  void a_history_steers_the_choice_for_a_file() {
    const OptimizeOptions options{.input = write("steered.libsvm", "1 1:2\n-1 2:4\n1 1:1 2:1\n"),
                                  .history = write("steering.db", "")};
    const ProblemOutcome first = run_optimize(options).problems.at(0);
    QVERIFY(first.runs.size() == 1 && first.chosen != OptimizationAlgorithm::Adam);
    const ProblemContext context = read_history(options.history).at(0).context;
    std::vector<RecordedRun> runs;
    for (size_t i = 0; i < 25; ++i) {
      const auto each = kOptimizationAlgorithms[i % kOptimizationAlgorithms.size()];
      runs.push_back({each, each == OptimizationAlgorithm::Adam ? 0.9 : 0.1, context});
    }
    append_history(options.history, runs);
    OptimizeOptions hurried = options;
    hurried.budget = 50;
    QCOMPARE(run_optimize(hurried).problems.at(0).chosen, first.chosen);
    QCOMPARE(read_history(options.history).back().settings, "budget=50,tolerance=default");
    QCOMPARE(run_optimize(options).problems.at(0).chosen, OptimizationAlgorithm::Adam);
  }

  void a_folder_is_a_stream_of_its_matrices() {
    write("set/README", "Two data sets.\n");
    write("set/b", "1 1:3\n-1 2:4\n");
    write("set/a.libsvm", "1 1:1\n-1 1:2\n");
    const auto folder = write("set/notes.csv", "file,size\na,2\n").parent_path();
    const OptimizeResult result = run_optimize({.input = folder});
    QCOMPARE(result.problems.size(), 2U);
    QCOMPARE(result.provenance.inputs.size(), 2U);
    QCOMPARE(result.problems[1].spectrum.at(0), 4.0);
    QCOMPARE(test::data_of(result).rows.size(), 2 * kOptimizationAlgorithms.size());
    QCOMPARE(test::data_of(result).rows[0].size(), test::data_of(result).headings.size());
  }

  void a_result_survives_json_and_a_damaged_one_is_refused() {
    const Json single = to_json(run_optimize({.input = write("singular.csv", "1,1\n1,1\n")}));
    const Json stream = to_json(run_optimize(short_stream_));
    for (const std::string& text : {format_result(single), format_result(stream)}) {
      QCOMPARE(format_result(to_json(from_json<OptimizeResult>(Json::parse(text)))), text);
    }
    const auto with = [&](const char* pointer, const Json& value) {
      Json damaged = stream;
      damaged.at(Json::json_pointer(pointer)) = value;
      return from_json<OptimizeResult>(damaged);
    };
    ASSAY_VERIFY_REFUSED(with("/problems", Json::array()), "damaged");
    ASSAY_VERIFY_REFUSED(with("/problems/1/runs/0/algorithm", "cg"), "lacks some of its runs");
    ASSAY_VERIFY_REFUSED(with("/problems/1/scores/adam", 3), "score");
    ASSAY_VERIFY_REFUSED(with("/problems/0/runs/2/curve/0", "x"), "damaged");
    ASSAY_VERIFY_REFUSED(with("/maps/0/choices", Json::array({"gd"})), "not full");
    ASSAY_VERIFY_REFUSED(with("/regime_change", 6), "outside the stream");
  }

  void a_family_is_read_as_it_is_written() {
    const ProblemFamily family{ObjectiveKind::Hinge, 7, 3, 2.5, SpectrumShape::Linear, 0.25, 2};
    QCOMPARE(format_family(parse_family(format_family(family), {})), format_family(family));
    ASSAY_VERIFY_REFUSED(parse_family("rows=1.5", {}), "not a whole number");
    ASSAY_VERIFY_REFUSED(parse_family("depth=1", {}), "unknown setting");
  }

  void a_stream_can_be_cancelled() {
    int polls = 0;
    const Monitor monitor{.should_stop = [&] { return ++polls > 100; }};
    QVERIFY_THROWS_EXCEPTION(Cancelled, run_optimize(short_stream_, monitor));
  }
};

ASSAY_SUITE(OptimizeStudyTest)
#include "optimize_study_test.moc"
