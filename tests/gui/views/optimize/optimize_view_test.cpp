#include "gui/views/optimize/optimize_view.h"

#include <QLineEdit>
#include <QMenu>
#include <QSpinBox>
#include <QTemporaryDir>
#include <cmath>

#include "assay/optimize/algorithm_selector.h"
#include "assay/optimize/minimize.h"
#include "engine/formats/file.h"
#include "engine/optimize/run_history.h"
#include "experiments/studies/analyze/analyze_study.h"
#include "experiments/studies/optimize/optimize_stream.h"
#include "experiments/studies/optimize/optimize_study.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/optimize_charts.h"
#include "gui/figures/tensor_charts.h"
#include "gui/views/optimize/optimize_board.h"
#include "gui/views/optimize/tensor_board.h"
#include "tests/gui/window_user.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;

namespace assay::test {

constexpr int kShortStream = 8;
constexpr int kShortBudget = 300;

class OptimizeUser : public ViewUser<OptimizeView> {
 public:
  void type(const QString& name, int value) { ViewUser::type(name, QString::number(value)); }

  /// Starts the example, and swaps it for a shorter stream, which it leaves paused at its end.
  void runShortStream() {
    click("Optimiser example");
    click("Cancel");
    type("Problems", kShortStream);
    type("Budget", kShortBudget);
    QTest::keyClick(childOf<SteeringBar>(view).findChild<QComboBox*>(), Qt::Key_End);
    run();
  }
  void run() {
    click("Run");
    wait();
    stepReplay();
    seek(Qt::Key_End);
  }

  void stepReplay() {
    QTest::mouseClick(childOf<Player>(view).findChild<QPushButton*>("Step"), Qt::LeftButton);
  }
  void steer(const QString& name) {
    QTest::mouseClick(childOf<SteeringBar>(view).findChild<QPushButton*>(name), Qt::LeftButton);
  }
  static void waitUntil(const std::function<bool()>& holds) {
    if (!QTest::qWaitFor(holds, kPatienceMs)) qFatal("the stream hangs");
  }
  /// Starts the example, and pauses it once it has drawn a few problems.
  void startAndPause() {
    click("Optimiser example");
    waitUntil([&] { return moment().played >= 2; });
    steer("Pause");
    // A refusal comes after any step that was under way.
    type("Rows now", 9'000'000);
    QTest::keyClick(find<QSpinBox>("Rows now"), Qt::Key_Return);
    waitUntil([&] { return answer().contains("not made"); });
  }
  void step(int count) {
    const int before = moment().played;
    for (int i = 0; i < count; ++i) steer("Step");
    waitUntil([&] { return moment().played == before + count; });
  }

  void chooseFile(const QString& setting, const QString& path) {
    const auto* menu = find<QLineEdit>(setting)->findChild<QMenu*>();
    menu->actions().at(QFileInfo::exists(path) ? 0 : 1)->trigger();  // File…, or New file…
    typeFileName(path);
  }

  const StreamMoment& moment() const { return childOf<OptimizeBoard>(view).moment(); }
  template <class Chart>
  std::vector<QPointF> curve(const QString& title) const {
    return childOf<Chart>(childOf<OptimizeBoard>(view)).points(title);
  }
};

/// What a selector of the test's own scores, when it chooses and runs the first problems.
PerAlgorithm<std::vector<QPointF>> scoresOfOwnSelector(int problems) {
  OptimizeOptions options;
  options.stream.problems = kShortStream;
  AdaptiveAlgorithmSelector selector;
  PerAlgorithm<std::vector<QPointF>> scores;
  for (int index = 0; index < problems; ++index) {
    const PosedProblem posed = ProblemSource(options.stream).generate(options, index);
    const ProblemTraits traits = ProblemTraits::of(posed.problem);
    const auto chosen = selector.select_algorithm_adaptive(posed.characteristics, traits);
    const Solution solution = minimize(
        posed.problem, chosen,
        {.budget = kShortBudget, .refine = false, .optimum = find_optimum(posed.problem).value});
    selector.record_performance(chosen, solution.summary.score, posed.characteristics, traits);
    for (const OptimizationAlgorithm algorithm : kOptimizationAlgorithms) {
      scores[index_of(algorithm)].emplace_back(index + 1, selector.get_algorithm_score(algorithm));
    }
  }
  return scores;
}

PerAlgorithm<std::vector<QPointF>> plottedScores(const OptimizeUser& user,
                                                 const QString& suffix = {}) {
  PerAlgorithm<std::vector<QPointF>> scores;
  for (const OptimizationAlgorithm algorithm : kOptimizationAlgorithms) {
    scores[index_of(algorithm)] = user.curve<ScoreChart>(optimizerTitle(algorithm) + suffix);
  }
  return scores;
}

}  // namespace assay::test

using namespace assay::test;

class OptimizeViewTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;

  QString fileWith(const QString& name, std::string_view text) {
    write_file(toPath(folder_.filePath(name)), text);
    return folder_.filePath(name);
  }

 private slots:
  void theExampleStartsPlayingByItself() {
    OptimizeUser user;
    user.click("Optimiser example");
    QTRY_VERIFY_WITH_TIMEOUT(user.moment().played > 0, kPatienceMs);
    QVERIFY(user.view.isVisible());
    QCOMPARE(user.moment().result->planned_problems, ProblemStream().problems);
  }

  void aNewKindOfProblemChangesOnlyWhatFollowsAndTheSavedRunRepeats() {
    OptimizeUser user;
    user.startAndPause();
    QCOMPARE(user.find<QSpinBox>("Rows now")->value(), ProblemFamily().rows);
    const int before = user.moment().played;
    user.pick("Objective now", Qt::Key_Down);
    user.step(3);
    user.click("Wipe history");
    user.find<QCheckBox>("Prior")->click();
    user.step(2);
    user.steer("Finish");
    user.wait();

    const std::vector<QPointF> steered = user.curve<ScoreChart>("Conjugate gradient");
    const OptimizeResult calm = run_optimize({.until = before + 5});
    QCOMPARE(std::ssize(steered), before + 5);
    for (int i = 0; i < std::ssize(steered); ++i) {
      const double undisturbed =
          calm.problems[i].scores[index_of(OptimizationAlgorithm::ConjugateGradient)];
      QCOMPARE(steered[i].y() == undisturbed, i < before);
    }
    QCOMPARE(user.moment().result->changes,
             (std::vector<Change>{{before, "objective", "logistic"},
                                  {before + 3, "history", "wipe"},
                                  {before + 3, "no-prior", "true"}}));

    QVERIFY(!labelsOf(user.view).filter("A: objective=logistic. B: history=wipe").empty());

    const QString saved = folder_.filePath("steered.json");
    user.save(saved);
    const Outcome stored = open_result(toPath(saved));
    const Outcome again =
        run_study(find_study("optimize"), recorded_arguments("optimize", stored.provenance()));
    const auto countsOf = [](const OptimizeResult& result) {
      std::vector<double> counts;
      for (const ProblemOutcome& problem : result.problems) {
        counts.push_back(static_cast<double>(index_of(problem.chosen)));
        for (const RunSummary& run : problem.runs) counts.push_back(run.passes);
      }
      return counts;
    };
    QCOMPARE(countsOf(again.as<OptimizeResult>()), countsOf(*user.moment().result));
    QVERIFY(childOf<Player>(user.view).isVisible() && !user.button("Wipe history")->isEnabled());
  }

  void aPausedStreamWaitsUntilItIsResumed() {
    OptimizeUser user;
    user.startAndPause();
    const int paused = user.moment().played;
    QTest::qWait(400);
    QCOMPARE(std::ssize(user.moment().result->problems), paused);
    user.pressControl(Qt::Key_P);
    QTRY_VERIFY_WITH_TIMEOUT(user.moment().played > paused, kPatienceMs);
  }

  void thePlottedScoresAreTheSelectorsAsTheStreamPlaysPausesAndSteps() {
    OptimizeUser user;
    user.runShortStream();
    user.seek(Qt::Key_Home);
    QCOMPARE(plottedScores(user), scoresOfOwnSelector(0));
    user.stepReplay();
    user.stepReplay();
    QCOMPARE(plottedScores(user), scoresOfOwnSelector(2));
    user.click("Play");
    QVERIFY(user.playing());
    user.click("Play");
    QVERIFY(!user.playing());
    QTest::keyClick(childOf<Player>(user.view).findChild<QComboBox*>(), Qt::Key_End);
    user.click("Play");
    QTRY_VERIFY_WITH_TIMEOUT(!user.playing(), kPatienceMs);
    QCOMPARE(plottedScores(user), scoresOfOwnSelector(kShortStream));
  }

  void aClickOnTheScoresShowsThatProblemEverywhere() {
    OptimizeUser user;
    user.runShortStream();
    QTest::qWait(50);  // The chart is laid out when it is first painted.
    auto& chart = childOf<ScoreChart>(user.view);
    const QPoint sixth = chart.pixelOf({6, 0.05}).toPoint();
    QTest::mouseClick(chart.childAt(sixth), Qt::LeftButton, {}, sixth);
    QCOMPARE(user.moment().played, 6);

    const ProblemOutcome& problem = user.moment().result->problems[5];
    QVERIFY(labelsOf(user.view).contains(toText(problem.reasoning)));
    user.pick("Regret on show", Qt::Key_Down);
    QCOMPARE(user.curve<RegretChart>("Selector").back(), QPointF(6, problem.regret->adaptive));
    QCOMPARE(user.curve<RegretChart>("Fixed rule").back(), QPointF(6, problem.regret->fixed_rule));
    QCOMPARE(user.curve<RegretChart>("Best single").back(),
             QPointF(6, problem.regret->best_single));
    QCOMPARE(user.curve<SpectrumChart>("Singular value").back(),
             QPointF(problem.columns, problem.spectrum.back()));
    for (const RunSummary& run : problem.runs) {
      const QPointF end = user.curve<RaceChart>(optimizerTitle(run.algorithm)).back();
      QCOMPARE(end.x(), run.curve.back().passes);
      QCOMPARE(end.y() <= problem.tolerance, run.converged());
    }
    const ChoiceMap& map = user.moment().result->maps[5];
    for (size_t i = 0; i < map.choices.size(); ++i) {
      const size_t width = map.condition_numbers.size();
      const QPointF place(map.condition_numbers[i % width], 100 * map.sparsities[i / width]);
      QCOMPARE(childOf<ChoiceChart>(user.view).underlayAt(place),
               "It would choose " + optimizerText(map.choices[i]));
    }
    user.pick("Regret on show", Qt::Key_End);
    QCOMPARE(user.curve<ProfileChart>("selector").back().y(), 100.0);
    user.pick("Score on show", Qt::Key_Down);
    QCOMPARE(user.curve<ScoreChart>("Adam").back().y(),
             problem.expected_scores[index_of(OptimizationAlgorithm::Adam)]);
  }

  void anotherRunIsDrawnBesideTheFirstUntilCleared() {
    OptimizeUser user;
    user.runShortStream();
    const auto first = plottedScores(user);
    user.type("Problems", 4);
    user.click("Run");
    user.click("Cancel");
    QCOMPARE(plottedScores(user), first);
    user.run();
    QCOMPARE(plottedScores(user, " (run 1)"), first);
    user.click("Clear");
    QVERIFY(user.curve<ScoreChart>("Adam (run 1)").empty());
    QCOMPARE(user.curve<ScoreChart>("Adam").size(), 4U);
  }

  void aResultIsSavedExportedAndOpenedWithItsSettings() {
    const QString saved = folder_.filePath("saved.json");
    {
      OptimizeUser user;
      user.runShortStream();
      user.save(saved);
      user.exportReport(folder_.filePath("report.csv"));
      QCOMPARE(read_file(toPath(folder_.filePath("report.csv"))),
               csv_of(dataOf(*user.moment().result)));
    }
    OptimizeUser user;
    user.open({saved});
    const auto opened = plottedScores(user);
    QCOMPARE(opened, scoresOfOwnSelector(kShortStream));
    QVERIFY(!user.view.hasUnsavedOutput());
    user.run();
    QCOMPARE(plottedScores(user), opened);
  }

  void aCsvIsAMatrixUnlessItIsATrace() {
    for (const char* text : {"3,0\n0,2\n", "a,b\n3,0\n0,2\n", "3,0.0\n0,-2\n"}) {
      OptimizeUser user;
      user.open({fileWith("diagonal.csv", text)});
      QCOMPARE(user.curve<SpectrumChart>("Singular value"), std::vector<QPointF>({{1, 3}, {2, 2}}));
      QCOMPARE(user.moment().latest()->runs.size(), kOptimizationAlgorithms.size());
    }
    QVERIFY(!OpenedFile::probe(fileWith("plain.csv", "3,1\n1,2\n")).trace);
    QVERIFY(OpenedFile::probe(fileWith("trace.csv", "batch,length\n3,1\n1,2\n")).trace);
  }

  void aSavedAnalysisShowsItsSpectrumAndHistogram() {
    const QString saved = folder_.filePath("analysis.json");
    const QString matrix = fileWith("analysed.csv", "4,0\n0,-1\n");
    save_result(toPath(saved), to_json(run_analyze({.file = toPath(matrix)})));
    OptimizeUser user;
    user.open({saved});
    const auto& board = childOf<TensorBoard>(user.view);
    QVERIFY(board.isVisible() && labelsOf(board).contains("50%"));
    QCOMPARE(childOf<SpectrumChart>(board).points("Singular value"),
             std::vector<QPointF>({{1, 4}, {2, 1}}));
    const std::vector<QRectF>& bars = childOf<HistogramChart>(board).bars();
    QCOMPARE(bars.front().bottomLeft(), QPointF(-1, 1));
    QCOMPARE(bars.back().bottomRight(), QPointF(4, 1));
  }

  void theReadersNotesAreShown() {
    OptimizeUser user;
    user.open({fileWith("coded.libsvm", "4 1:2\n2 2:4\n")});
    QVERIFY(!labelsOf(user.view).filter("The labels 2 and 4 are taken as -1 and +1.").empty());
  }

  void lambdaToleranceTargetsAndHistoryReachTheStudyAndASavedResultRestoresThem() {
    const QString history = folder_.filePath("learnt.db");
    const QString saved = folder_.filePath("ridge.json");
    // The ridge solution of a diagonal system is a y / (a² + rows × lambda).
    const auto solvedRidge = [](const OptimizeUser& user) {
      const std::vector<double>& weights = user.moment().result->weights;
      return user.moment().latest()->tolerance == 1e-9 &&
             std::abs(weights.at(0) - 3.0) + std::abs(weights.at(1) - 4.0) < 1e-7;
    };
    {
      OptimizeUser user;
      user.open({fileWith("ridge.csv", "3,0\n0,2\n")});
      QTest::keyClicks(user.view.findChild<QLineEdit*>("Lambda"), "0.5");
      QTest::keyClicks(user.view.findChild<QLineEdit*>("Tolerance"), "1e-9");
      user.chooseFile("Targets", fileWith("targets.csv", "10\n10\n"));
      user.chooseFile("History", history);
      user.run();
      QVERIFY(solvedRidge(user));
      user.save(saved);
    }
    OptimizeUser user;
    user.open({saved});
    user.run();
    QVERIFY(solvedRidge(user) && user.view.hasUnsavedOutput());
    QCOMPARE(read_history(toPath(history)).size(), kOptimizationAlgorithms.size());
  }

  void aTablesColumnsCanBeChosenOnceItIsRefused() {
    OptimizeUser user;
    user.open({fileWith("flats.csv", "area,town,price\n1.5,x,3\n2.5,y,5\n0.5,x,1\n")});
    QVERIFY(user.answer().contains("town"));
    QTest::keyClicks(user.view.findChild<QLineEdit*>("Column"), "price");
    QTest::keyClicks(user.view.findChild<QLineEdit*>("Ignore"), "town");
    user.run();
    QCOMPARE(user.moment().result->weights.size(), 1U);
    QCOMPARE(user.moment().result->weights[0], 2.0);
  }

  void aLibsvmFileOpensWithNoExtension() {
    OptimizeUser user;
    user.open({fileWith("a9a", "1 1:2\n-1 2:4\n")});
    QCOMPARE(user.moment().result->weights.size(), 2U);
  }

  void openingAModelLeavesTheSourceThatTheUserChose() {
    OptimizeUser user;
    user.open({fileWith("a9a", "1 1:2\n-1 2:4\n")});
    user.view.takeModel({kModel, kAllSamples});
    QCOMPARE(user.find<QComboBox>("Source")->currentText(), "a9a");
    user.pick("Source", Qt::Key_Home);
    user.view.takeModel({kModel, {}});
    QCOMPARE(user.find<QComboBox>("Source")->currentText(), "Generated");
  }

  void theOpenModelsLayersAreRunOnlyWhenAskedAndFollowTheSelectedNode() {
    OptimizeUser user;
    user.runShortStream();
    std::vector<std::optional<NodeId>> signalled;
    connect(&user.view, &StudyView::nodeSelected,
            [&](std::optional<NodeId> node) { signalled.push_back(node); });
    const OptimizeResult expected =
        run_optimize({.budget = kShortBudget, .model = kModel, .samples = kAllSamples});
    const auto nodeOf = [&](size_t index) { return expected.problems.at(index).layer->node; };

    user.view.takeModel({kModel, kAllSamples});
    user.view.selectNode(nodeOf(1));
    QVERIFY(user.window.jobs().idle() && user.moment().played == kShortStream);
    QCOMPARE(user.find<QComboBox>("Source")->currentText(), "The open model's layers");
    user.click("Run");
    user.wait();
    QCOMPARE(user.moment().played, 2);
    QVERIFY(labelsOf(user.view).contains(QString("%1 of %1").arg(expected.problems.size())));
    QCOMPARE(user.curve<LayerErrorChart>("After").back().y(),
             100 * expected.problems.back().layer->error_after);
    user.view.selectNode(nodeOf(2));
    user.view.selectNode(std::nullopt);
    QCOMPARE(user.moment().latest()->name, expected.problems[2].name);
    QVERIFY(signalled.empty());

    user.pick("Layer on show", Qt::Key_Home);
    QCOMPARE(signalled, std::vector<std::optional<NodeId>>{nodeOf(0)});

    // Another model's nodes have the same numbers.
    user.view.takeModel({fileWith("other.onnx", ""), {}});
    user.view.selectNode(nodeOf(2));
    QCOMPARE(user.moment().played, 1);
    user.pick("Layer on show", Qt::Key_End);
    QCOMPARE(signalled.size(), 1U);
    user.click("Run");
    QVERIFY(user.answer().contains("Samples"));
    QVERIFY(!user.view.canOpen(OpenedFile::probe(kModel)));
  }

  void aSavedResultOfOneLayerRestoresItsModelAndSamples() {
    const QString saved = folder_.filePath("layer.json");
    OptimizeOptions options{
        .budget = kShortBudget, .until = 2, .model = kModel, .samples = kAllSamples};
    const ProblemOutcome second = run_optimize(options).problems.at(1);
    options.until.reset();
    options.node = second.name;
    save_result(toPath(saved), to_json(run_optimize(options)));
    OptimizeUser user;
    user.open({saved});
    user.run();
    QVERIFY(user.view.hasUnsavedOutput() && !user.moment().isStream());
    QCOMPARE(user.moment().latest()->layer.value().error_before, second.layer->error_before);
  }

  void aBrokenMatrixNamesItsLine() {
    OptimizeUser user;
    user.open({fileWith("broken.libsvm", "1 1:2\n-1 1:x\n")});
    QVERIFY(user.answer().contains("line 2"));
  }
};

ASSAY_SUITE_IN(OptimizeViewTest, QApplication)
#include "optimize_view_test.moc"
