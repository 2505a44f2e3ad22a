#include <QDialogButtonBox>
#include <QScopeGuard>
#include <QTableView>
#include <QTemporaryDir>

#include "assay/formats/npz.h"
#include "engine/formats/file.h"
#include "experiments/studies/precision/precision_study.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/front_chart.h"
#include "gui/views/headline.h"
#include "gui/views/precision/precision_controls.h"
#include "gui/views/precision/runtimes_panel.h"
#include "gui/views/precision/strategy_dialog.h"
#include "tests/gui/precision_user.h"
#include "tests/gui/small_result.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;
using namespace assay::gui;
using namespace assay::test;

namespace {

using PlainUser = ViewUser<PrecisionView>;

RuntimeOptions runtimeIn(const PlainUser& user) {
  return childOf<PrecisionControls>(user.view).options().runtime;
}

const PrecisionResult& resultIn(const PlainUser& user) {
  return *childOf<PrecisionBoard>(user.view).scene().result;
}

QTableView& plansIn(const PlainUser& user) {
  return childOf<QTableView>(childOf<RuntimesPanel>(user.view));
}

QStringList planRows(const PlainUser& user) {
  const QAbstractItemModel& model = *plansIn(user).model();
  QStringList rows;
  for (int row = 0; row < model.rowCount(); ++row) {
    QStringList cells;
    for (int column = 0; column < model.columnCount(); ++column) {
      cells << model.index(row, column).data().toString();
    }
    rows << cells.join('|');
  }
  return rows;
}

void chooseRuntime(const PlainUser& user, const QString& title) {
  user.find<QComboBox>("Runtime")->setCurrentText(title);
}

/// Until it is destroyed, no runtime but Assay's own can be found.
auto withoutPython() {
  const QByteArray before = qgetenv("ASSAY_PYTHON");
  qputenv("ASSAY_PYTHON", "/no/such/python");
  return qScopeGuard([before] { qputenv("ASSAY_PYTHON", before); });
}

}  // namespace

class RuntimesTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;
  QStringList files_{folder_.filePath("two.onnx"), folder_.filePath("two.npz")};

  QString saved(const PrecisionResult& result, const char* name) const {
    save_result(toPath(folder_.filePath(name)), store(result));
    return folder_.filePath(name);
  }

 private slots:
  void initTestCase() {
    TestModel model;
    model.input("x", {1, 32, 16, 16});
    model.weight("a", random_tensor({32, 32, 1, 1}, 1));
    model.weight("b", random_tensor({32, 32, 1, 1}, 2));
    model.node("Conv", {"x", "a"}, "first").node("Conv", {"first", "b"}, "second");
    write_file(toPath(files_[0]), model.output("second").bytes());
    write_npz(toPath(files_[1]), {{"x", random_tensor({12, 32, 16, 16}, 3)}});
  }

  void aModelOpenedAtTheStartIsMeasuredInOnnxRuntime() {
    if (!is_runtime_installed(kUsualRuntime)) QSKIP("ONNX Runtime is not installed: see ./run");
    PlainUser user;
    user.open(files_);
    QCOMPARE(user.answer(), "");
    const PrecisionReport& report = resultIn(user).report;
    QCOMPARE(report.runtime.name, "onnxruntime");
    QCOMPARE(user.find<QComboBox>("Runtime")->currentText(), "ONNX Runtime");
    QVERIFY(!report.runtime.version.empty() && !report.nodes.at(0).runs_as.empty());
    const QString origin = toText(describe_runtime(report.runtime));
    QVERIFY(!labelsOf(childOf<Headline>(user.view)).filter(origin + " · ").empty());

    QVERIFY(chooseFromMenu(childOf<GraphCanvas>(user.view), "Pin to int8"));
    user.wait();
    user.click("Quantised model");
    user.typeFileName(folder_.filePath("small.onnx"));
    QVERIFY(labelsOf(*user.find<QWidget>("Exported")).join(' ').contains("In " + origin));
  }

  void withoutOnnxRuntimeTheWindowStartsOnItsOwnEngine() {
    const auto restore = withoutPython();
    PlainUser user;
    user.pick("Cost", Qt::Key_Down);
    user.open(files_);
    QCOMPARE(resultIn(user).report.runtime.name, "assay");
    QCOMPARE(user.find<QComboBox>("Runtime")->currentText(), "Assay");
  }

  void aMissingRuntimeIsNamedInADialog() {
    const auto restore = withoutPython();
    PlainUser user;
    chooseRuntime(user, "OpenVINO");
    user.open(files_);
    QVERIFY(user.answer().contains("OpenVINO cannot be used"));
    QVERIFY(user.button("Analyse")->isEnabled());
  }

  void aProviderAndAWorkerStayWithTheirRuntime() {
    User user;
    user.open({files_[0]});
    chooseRuntime(user, "OpenVINO");
    user.click("Strategy");
    const auto& dialog = childOf<StrategyDialog>(user.window);
    QTest::keyClicks(dialog.findChild<QLineEdit*>("Provider"), "GPU");
    QTest::keyClicks(dialog.findChild<QLineEdit*>("Worker"), "my worker");
    QTest::mouseClick(dialog.findChild<QDialogButtonBox*>()->button(QDialogButtonBox::Ok),
                      Qt::LeftButton);
    chooseRuntime(user, "Assay");
    QVERIFY(runtimeIn(user) == RuntimeOptions{"assay"});
    chooseRuntime(user, "OpenVINO");
    QVERIFY(runtimeIn(user) == RuntimeOptions({"openvino", "GPU", "my worker"}));
  }

  void aSavedResultRestoresItsRuntimeAndProviderButNeverACommand() {
    PrecisionResult result = foreignResult();
    result.provenance.options = {{"runtime", "onnxruntime"},
                                 {"provider", "CUDAExecutionProvider"},
                                 {"worker", "echo worker"},
                                 {"measure-with", "echo {}"}};
    User user;
    user.open({saved(result, "commands.json")});
    for (const PrecisionOptions& options :
         {user.scene().options, childOf<PrecisionControls>(user.view).options()}) {
      QVERIFY(options.runtime == RuntimeOptions({"onnxruntime", "CUDAExecutionProvider"}));
      QVERIFY(options.measure_with.empty());
    }
  }

  void aResultOfTheFirstReleaseReadsAsAssaysOwn() {
    PlainUser user;
    user.open({ASSAY_SOURCE_DIR "/tests/stored/precision-v1.json"});
    QCOMPARE(user.answer(), "");
    QCOMPARE(runtimeIn(user).name, "assay");
    QVERIFY(planRows(user).at(0).startsWith("Assay 0."));
  }

  void plansMadeForSeveralRuntimesStandSideBySide() {
    User user;
    user.open(files_);
    chooseRuntime(user, "TensorRT");
    user.click("Analyse");
    user.answer(QMessageBox::Discard);
    user.wait();
    const QStringList rows = planRows(user);
    QCOMPARE(rows.size(), 2);
    QVERIFY(rows[0].startsWith("Assay") && rows[1].startsWith("TensorRT"));
    QVERIFY(rows[1].contains("(bitops)"));

    user.open({kModel});
    user.answer(QMessageBox::Discard);
    QVERIFY(planRows(user).empty());
  }

  void openedPlansStandSideBySideAndEitherCanBeShownOrComparedWith() {
    User user;
    user.open({saved(smallResult(), "own.json"), saved(foreignResult(), "far.json")});
    QCOMPARE(planRows(user),
             QStringList({"Assay 0.1.0|2.10×|800 µs|1.5%|–|93%|Some CPU",
                          "ONNX Runtime 1.2.3|2.10× ± 0.04|800 µs|1.5%|2 KiB|93%|<i>Far</i> CPU"}));
    const auto trigger = [&](const QString& text) {
      for (QAction* action : childOf<RuntimesPanel>(user.view).findChildren<QAction*>()) {
        if (action->text() == text) action->trigger();
      }
    };
    plansIn(user).selectRow(0);
    trigger("Mark Differences");
    QVERIFY(!labelsOf(user.view).filter("Against the plan for Assay: ").empty());
    // Its speed-up is of another runtime, and so has no place on this chart.
    QVERIFY(childOf<FrontChart>(user.view).points(FrontChart::kCompared).empty());

    trigger("Show");
    QCOMPARE(resultIn(user).report.runtime.name, "assay");
    QCOMPARE(runtimeIn(user).name, "assay");
    QVERIFY(!user.window.isWindowModified());
    user.pressControl(Qt::Key_Z);
    QCOMPARE(runtimeIn(user).name, "onnxruntime");
    QCOMPARE(planRows(user).size(), 2);
  }

  void resultsOfDifferentModelsAreNotOpenedTogether() {
    PrecisionResult other = smallResult();
    other.report.plan.model_hash = "another";
    User user;
    user.open({saved(smallResult(), "own.json"), saved(other, "other.json")});
    QVERIFY(user.answer().contains("different models"));
  }
};

ASSAY_SUITE_IN(RuntimesTest, QApplication)
#include "runtimes_test.moc"
