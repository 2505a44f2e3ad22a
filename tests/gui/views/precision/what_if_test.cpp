#include <qcustomplot.h>

#include <QDialogButtonBox>
#include <QDoubleSpinBox>
#include <QMenu>
#include <QTableView>
#include <QTemporaryDir>
#include <QToolButton>

#include "assay/formats/npz.h"
#include "assay/onnx/import.h"
#include "engine/formats/file.h"
#include "experiments/studies/precision/precision_study.h"
#include "experiments/studies/result_file.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/front_chart.h"
#include "gui/views/precision/node_table.h"
#include "gui/views/precision/precision_controls.h"
#include "gui/views/precision/strategy_dialog.h"
#include "tests/gui/precision_user.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;
using namespace assay::gui;
using namespace assay::test;

namespace assay::test {

constexpr NodeId kStarredNode = 2;

/// Has three small layers analysed.
class Planner : public User {
 public:
  explicit Planner(const QStringList& files) {
    window.resize(1366, 768);
    open(files);
  }

  const PrecisionReport& report() const { return scene().result->report; }
  Scheme schemeOf(NodeId node) const { return report().nodes.at(node).scheme; }
  GraphCanvas& canvas() const { return childOf<GraphCanvas>(view); }
  FrontChart& chart() const { return childOf<FrontChart>(view); }

  void pin(NodeId node, const QString& entry) {
    clickNode(canvas(), node);
    QVERIFY(chooseFromMenu(canvas(), entry));
  }

  void editStrategy(const QString& field, Qt::Key key) {
    click("Strategy");
    const auto& dialog = childOf<StrategyDialog>(window);
    QTest::keyClick(dialog.findChild<QWidget*>(field), key);
    QTest::mouseClick(dialog.findChild<QDialogButtonBox*>()->button(QDialogButtonBox::Ok),
                      Qt::LeftButton);
    wait();
  }

  /// The graph's tags that are not fp32.
  std::map<NodeId, Scheme> drawnSchemes() const {
    std::map<NodeId, Scheme> schemes;
    for (const auto& [node, tag] : canvas().picture().tags) {
      if (tag != "fp32") schemes[node] = kSchemeNames.parse(tag.toStdString());
    }
    return schemes;
  }
};

}  // namespace assay::test

class WhatIfTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;
  QStringList files_{folder_.filePath("three.onnx"), folder_.filePath("three.npz")};

 private slots:
  void initTestCase() {
    TestModel model;
    model.input("x", {1, 8, 6, 6});
    for (const int layer : {1, 2, 3}) {
      model.weight("w" + std::to_string(layer), random_tensor({8, 8, 1, 1}, layer));
    }
    model.node("Conv", {"x", "w1"}, "first").node("Tanh", {"first"}, "bent");
    model.node("Conv", {"bent", "w2"}, "s*").node("Conv", {"s*", "w3"}, "sum").output("sum");
    write_file(toPath(files_[0]), model.bytes());
    write_npz(toPath(files_[1]), {{"x", random_tensor({24, 8, 6, 6}, 4)}});
  }

  void aPinIsMeasuredAndCanBeUndoneAndRedone() {
    Planner user(files_);
    const auto before = user.scene().result;
    QVERIFY(user.schemeOf(kStarredNode) != Scheme::Fp32);
    user.pin(kStarredNode, "Pin to fp32");
    user.wait();
    const auto after = user.scene().result;
    QCOMPARE(user.schemeOf(kStarredNode), Scheme::Fp32);
    QVERIFY(after->report.verdict.speedup < before->report.verdict.speedup);
    QCOMPARE(user.scene().pinned, std::set{kStarredNode});
    QCOMPARE(user.drawnSchemes(), user.report().chosen.schemes);
    QCOMPARE(user.canvas().picture().marks.notes.at(kStarredNode), "pinned");
    QVERIFY(user.copyCommand().contains(R"( --pin 's\*=fp32' )"));

    user.pressControl(Qt::Key_Z);
    QVERIFY(user.scene().result == before && user.window.jobs().idle());
    QVERIFY(childOf<PrecisionControls>(user.window).options().pins.empty());
    user.pressControl(Qt::Key_Z, Qt::ShiftModifier);
    QVERIFY(user.scene().result == after);
    user.pin(kStarredNode, "Unpin");
    user.wait();
    QCOMPARE(user.report().chosen.schemes, before->report.chosen.schemes);
  }

  void aCancelledPinIsForgotten() {
    Planner user(files_);
    const auto before = user.scene().result;
    user.pin(kStarredNode, "Pin to fp32");
    user.click("Cancel");
    user.pin(0, "Pin to dynamic");
    user.wait();
    QCOMPARE(user.scene().pinned, std::set{0});
    QCOMPARE(user.schemeOf(0), Scheme::Dynamic);
    user.pressControl(Qt::Key_Z);
    QVERIFY(user.scene().result == before);
  }

  void aClickOnTheFrontRecoloursTheGraphAtOnceAndThePlanCanBeUsed() {
    Planner user(files_);
    const std::vector<PlanPoint>& front = user.report().front;
    const PlanPoint other = *std::ranges::find_if(front, [&](const PlanPoint& plan) {
      return plan.schemes != user.report().chosen.schemes && !plan.schemes.empty();
    });
    QTest::mouseClick(&user.chart().canvas(), Qt::LeftButton, {},
                      user.chart().pixelOf({other.speedup, other.loss * 100}).toPoint());
    QCOMPARE(user.drawnSchemes(), other.schemes);
    QVERIFY(user.window.jobs().idle());
    const auto before = user.scene().result;
    QTest::mouseClick(user.view.findChild<QWidget*>("Use It"), Qt::LeftButton);
    user.wait();
    QCOMPARE(user.report().chosen.schemes, other.schemes);
    QVERIFY(user.scene().pinned.empty() && user.copyCommand().contains("--pick"));
    QCOMPARE(user.report().front.size(), before->report.front.size());
    QCOMPARE(user.report().oracle.value_or(PlanPoint()).schemes,
             before->report.oracle.value_or(PlanPoint()).schemes);
  }

  void anAnalysisIsSteppedLayerByLayerAndFinishedEarly() {
    Planner user(files_);
    user.save(folder_.filePath("whole.json"));
    // While another heavy job runs, the analysis waits, and so is paused before its first step.
    JobSlot ahead(const_cast<JobRunner&>(user.window.jobs()));
    ahead.start(
        JobKind::Heavy,
        [](JobLink& link) {
          while (!link.monitor().should_stop()) std::this_thread::yield();
          return 0;
        },
        [](int) {});
    user.click("Analyse");
    user.click("Step");
    ahead.cancel();
    const auto hasMeasured = [&](size_t layers) {
      return !user.scene().report() && user.report().nodes.size() == layers;
    };
    QTRY_VERIFY_WITH_TIMEOUT(hasMeasured(1), kPatienceMs);
    const QAbstractItemModel& rows =
        *childOf<NodeTable>(user.view).findChild<QTableView*>()->model();
    QVERIFY(rows.index(0, NodeTableModel::Sensitivity).data().toString().endsWith('%'));
    QCOMPARE(rows.index(1, NodeTableModel::Sensitivity).data(), "");
    user.click("Step");
    QTRY_VERIFY_WITH_TIMEOUT(hasMeasured(2), kPatienceMs);
    user.click("Finish");
    user.wait();
    QVERIFY(user.scene().report() && user.report().verdict.meets_criteria);
    QVERIFY(user.schemeOf(0) != Scheme::Fp32 && user.schemeOf(3) == Scheme::Fp32);
    QVERIFY(user.copyCommand().contains("--until"));

    user.pin(0, "Pin to fp32");
    user.wait();
    QVERIFY(user.schemeOf(0) == Scheme::Fp32 && user.schemeOf(3) == Scheme::Fp32);
  }

  void aModelWithOtherInputsDoesNotInheritTheSamples() {
    Planner user(files_);
    user.save(folder_.filePath("before.json"));
    user.open({kModel});
    QVERIFY(childOf<PrecisionControls>(user.view).options().samples.empty());
  }

  void theUserChoosesTheTablesColumns() {
    Planner user(files_);
    const NodeTable& panel = childOf<NodeTable>(user.view);
    const auto* table = panel.findChild<QTableView*>();
    auto* menu = panel.findChild<QMenu*>();
    const auto choose = [menu](const QString& text) {
      menu->aboutToShow();
      const QList<QAction*> actions = menu->actions();
      (*std::ranges::find(actions, text, &QAction::text))->trigger();
    };
    const bool fits = !table->isColumnHidden(NodeTableModel::Weights);
    choose("Weights");
    choose("Sensitivity");
    QCOMPARE(table->isColumnHidden(NodeTableModel::Weights), fits);
    QVERIFY(table->isColumnHidden(NodeTableModel::Sensitivity));
    choose("As Many as Fit");
    QVERIFY(!table->isColumnHidden(NodeTableModel::Sensitivity));
  }

  void draggingTheBudgetRecoloursTheGraphAndThenPlansForIt() {
    Planner user(files_);
    QVERIFY(!user.drawnSchemes().empty());
    QWidget* canvas = &user.chart().canvas();
    const QPoint under = user.chart().pixelOf({1.3, 0}).toPoint() + QPoint(0, 3);
    QTest::mousePress(canvas, Qt::LeftButton, {}, user.chart().pixelOf({1.3, 2}).toPoint());
    QTest::mouseMove(canvas, under);
    QVERIFY(user.drawnSchemes().empty() && user.window.jobs().idle());
    QTest::mouseRelease(canvas, Qt::LeftButton, {}, under);
    user.wait();
    QCOMPARE(user.scene().result->criteria.max_accuracy_loss, 0.0);
    QVERIFY(user.report().chosen.schemes.empty());
    QCOMPARE(childOf<QDoubleSpinBox>(user.view).value(), 0.0);
  }

  void theStrategyAndAProfileChangeThePlan() {
    Planner user(files_);
    user.editStrategy("Priority of int8", Qt::Key_PageDown);
    user.editStrategy("Priority of dynamic", Qt::Key_PageDown);
    QCOMPARE(user.schemeOf(0), Scheme::Int16);
    QCOMPARE(user.report().verdict.int8_mac_share, 0.0);
    user.editStrategy("Rule for Conv", Qt::Key_Down);
    QVERIFY(user.report().chosen.schemes.empty());
  }

  void fewerWeightBitsAreAnalysedAnew() {
    Planner user(files_);
    const double loss = user.report().nodes.at(0).accuracy_loss;
    user.save(folder_.filePath("eight.json"));
    user.editStrategy("Weights", Qt::Key_Down);
    QCOMPARE(savedOptions(*user.scene().result).weight_bits, 7);
    QVERIFY(user.report().nodes.at(0).accuracy_loss != loss);
  }

  void comparingMarksTheNodesThatDiffer() {
    Planner user(files_);
    const std::map<NodeId, Scheme> before = user.report().chosen.schemes;
    user.pin(kStarredNode, "Pin to fp32");
    user.wait();
    user.pressControl(Qt::Key_D);
    std::map<NodeId, QString> expected;
    for (const auto& [node, scheme] : before) {
      if (user.schemeOf(node) != scheme)
        expected[node] = "other: " + toText(kSchemeNames.name(scheme));
    }
    QVERIFY(expected.contains(kStarredNode));
    QCOMPARE(user.canvas().picture().marks.notes, expected);
    QCOMPARE(user.chart().points(FrontChart::kCompared).size(), 1U);
    QTest::keyClicks(user.view.findChild<QLineEdit*>("Filter"), "other");
    QCOMPARE(childOf<QTableView>(childOf<NodeTable>(user.view)).model()->rowCount(),
             std::ssize(expected));
  }

  void aSavedResultOfTheSameModelCanBeComparedWithButNotAnothers() {
    const QString saved = folder_.filePath("unpinned.json");
    const QString foreign = folder_.filePath("foreign.json");
    Planner user(files_);
    const Scheme before = user.schemeOf(kStarredNode);
    user.save(saved);
    PrecisionResult other = *user.scene().result;
    other.graph.nodes[0].name = "renamed";
    save_result(toPath(foreign), store(other));
    user.pin(kStarredNode, "Pin to fp32");
    user.wait();
    const auto compareWith = [&](const QString& path) {
      user.find<QToolButton>("Compare")->menu()->actions().back()->trigger();
      user.typeFileName(path);
    };

    compareWith(foreign);
    QVERIFY(user.answer().contains("foreign.json: it is the result of another model"));
    QVERIFY(user.chart().points(FrontChart::kCompared).empty());

    compareWith(saved);
    QCOMPARE(user.canvas().picture().marks.notes.at(kStarredNode),
             "other: " + toText(kSchemeNames.name(before)));
    QCOMPARE(user.chart().points(FrontChart::kCompared),
             std::vector({QPointF(other.report.chosen.speedup, 100 * other.report.chosen.loss)}));
    QVERIFY(!labelsOf(user.view).filter("Against unpinned.json").empty());
  }

  void anOutputsOwnBudgetKeepsItsLayerExactUntilItIsTakenBack() {
    TestModel model;
    model.input("x", {1, 8, 6, 6});
    model.weight("a", random_tensor({8, 8, 1, 1}, 1));
    model.weight("b", random_tensor({8, 8, 1, 1}, 2));
    model.node("Conv", {"x", "a"}, "boxes").node("Conv", {"x", "b"}, "scores");
    model.output("boxes").output("scores");
    write_file(toPath(folder_.filePath("two.onnx")), model.bytes());
    Planner user({folder_.filePath("two.onnx"), files_[1]});
    const auto both = user.report().chosen.schemes;
    QCOMPARE(both.size(), 2U);

    user.editStrategy("scores", Qt::Key_Up);  // From "The same" to 0%.
    QCOMPARE(user.scene().options.output_budgets.at("scores"), 0.0);
    QVERIFY(user.schemeOf(0) != Scheme::Fp32 && user.schemeOf(1) == Scheme::Fp32);
    user.editStrategy("scores", Qt::Key_Down);
    QVERIFY(user.scene().options.output_budgets.empty());
    QCOMPARE(user.report().chosen.schemes, both);
  }

  void aReopenedResultKeepsItsPinsAndExportsItsModel() {
    const QString saved = folder_.filePath("pinned.json");
    {
      Planner user(files_);
      user.pin(kStarredNode, "Pin to fp32");
      user.wait();
      user.save(saved);
    }
    Planner user({saved});
    QCOMPARE(user.scene().pinned, std::set{kStarredNode});
    user.click("Quantised model");
    user.typeFileName(folder_.filePath("small"));
    QCOMPARE(user.answer(), "");
    QVERIFY(labelsOf(*user.find<QWidget>("Exported")).join(' ').contains("small.onnx ("));
    const std::vector input{random_tensor({1, 8, 6, 6}, 5)};
    const auto outputOf = [&](const QString& model) {
      return run_once(import_onnx(toPath(model)), input).to_vector<double>();
    };
    const std::vector<double> exact = outputOf(files_[0]);
    const std::vector<double> rounded = outputOf(folder_.filePath("small.onnx"));
    QVERIFY(rounded != exact);
    QVERIFY(std::ranges::equal(rounded, exact,
                               [](double a, double b) { return std::abs(a - b) < 0.2; }));

    user.pin(0, "Pin to fp32");
    user.wait();
    QCOMPARE(user.scene().pinned, std::set({0, kStarredNode}));
    QVERIFY(user.window.isWindowModified());
    user.pressControl(Qt::Key_Z);
    QVERIFY(!user.window.isWindowModified());
  }

  void savedOptionsAreReadBackWithoutAnyTimerCommand() {
    PrecisionOptions options{
        .shapes = {{"a b", {1, 2}}, {"c", {3}}},
        .pins = {{"x y=z*", Scheme::Int16}, {"b", Scheme::Fp32}},
        .strategy = {{{Scheme::Int8, 0.3}}, 0.9, 0.1},
        .profiles = {{"Conv", {Scheme::Dynamic}}, {"Gemm", {.quantization_sensitive = true}}},
        .output_budgets = {{"out 1", 0.125}},
        .weight_bits = 7};
    const auto expected = provenance_with(options).options;
    options.measure_with = "true {}";
    options.runtime.worker = "true";
    PrecisionResult result;
    result.provenance = provenance_with(options);
    result.provenance.options["export"] = "theirs.onnx";
    QVERIFY(result.provenance.options.contains("measure-with") &&
            result.provenance.options.contains("worker"));
    QVERIFY(provenance_with(savedOptions(result)).options == expected);
    QVERIFY(savedOptions(result).export_path.empty());
    QCOMPARE(savedOptions(result).pins.at(0).pattern, "x y=z*");
  }
};

ASSAY_SUITE_IN(WhatIfTest, QApplication)
#include "what_if_test.moc"
