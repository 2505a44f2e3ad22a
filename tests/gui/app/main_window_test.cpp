#include "gui/app/main_window.h"

#include <QApplication>
#include <QComboBox>
#include <QDoubleSpinBox>

#include <QMessageBox>
#include <QMimeData>
#include <QPushButton>
#include <QTemporaryDir>

#include "assay/formats/npz.h"
#include "engine/formats/file.h"
#include "experiments/studies/precision/precision_study.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/front_chart.h"
#include "gui/views/headline.h"
#include "gui/views/precision/node_inspector.h"
#include "gui/views/precision/precision_board.h"
#include "gui/views/precision/precision_controls.h"
#include "gui/views/precision/precision_view.h"
#include "tests/gui/precision_user.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;

using namespace assay::test;

class MainWindowTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;
  QString samples_ = folder_.filePath("few.npz");

 private slots:
  void initTestCase() {
    write_npz(toPath(samples_), {{"image", read_npz(kAllSamples).at("image").slice(0, 0, 12)}});
  }

  void aModelIsDrawnBeforeAnyAnalysis() {
    User user;
    QVERIFY(!childOf<GraphCanvas>(user.window).isVisible());
    user.pressControl(Qt::Key_O);
    user.typeFileName(kModel);
    QVERIFY(childOf<GraphCanvas>(user.window).isVisible());
    QCOMPARE(user.scene().graph->nodes.size(), 35U);
    QVERIFY(!user.scene().result);
    QVERIFY(user.button("Analyse")->isEnabled() && !user.button("Cancel")->isEnabled());
  }

  void theInspectorAndTheChartShowTheResult() {
    User user;
    user.open({samples_});
    user.open({kModel});
    QTest::keyClick(&childOf<QDoubleSpinBox>(user.view), Qt::Key_Up);
    QCOMPARE(user.window.findChild<QComboBox*>("Criteria")->currentText(), "Custom");
    user.click("Analyse");
    user.wait();
    QCOMPARE(user.answer(), "");
    const PrecisionResult& result = *user.scene().result;
    QVERIFY(result.finished && result.cost == CostMeasure::Bitops);
    QCOMPARE(result.criteria.max_accuracy_loss, 0.025);
    QCOMPARE(result.report.verdict.search_samples + result.report.verdict.held_out_samples, 12);

    int choices = 0;
    for (const auto& [id, choice] : result.report.nodes) {
      if (choice.candidates.empty()) continue;
      ++choices;
      clickNode(childOf<GraphCanvas>(user.window), id);
      const QString page = childOf<NodeInspector>(user.window).toPlainText().simplified();
      QVERIFY(page.contains(toText(result.graph.nodes[id].name)));
      QVERIFY(page.contains("Scheme ■ " + toText(kSchemeNames.name(choice.scheme))));
      QVERIFY(page.contains(toText(choice.reasoning)));
      for (const auto& candidate : choice.candidates)
        QVERIFY(page.contains(toText(candidate.verdict)));
    }
    QCOMPARE(choices, 15);

    const auto& chart = childOf<FrontChart>(user.window);
    std::vector<QPointF> front;
    front.reserve(result.report.front.size());
    for (const PlanPoint& plan : result.report.front)
      front.emplace_back(plan.speedup, plan.loss * 100);
    QVERIFY(front.size() > 1);
    QVERIFY(std::ranges::is_permutation(chart.points(FrontChart::kFront), front));
    const PlanPoint& chosen = result.report.chosen;
    QCOMPARE(chart.points(FrontChart::kChosen).at(0), QPointF(chosen.speedup, chosen.loss * 100));
  }

  void droppingAModelWithSamplesAnalysesIt() {
    User user;
    QMimeData files;
    files.setUrls({QUrl::fromLocalFile(samples_), QUrl::fromLocalFile(kModel)});
    QDragEnterEvent enter({50, 50}, Qt::CopyAction, &files, Qt::LeftButton, {});
    QDropEvent drop({50, 50}, Qt::CopyAction, &files, Qt::LeftButton, {});
    QApplication::sendEvent(&user.window, &enter);
    QApplication::sendEvent(&user.window, &drop);
    user.wait();
    QVERIFY(user.scene().report());
  }

  void theExampleStartsWithOneClickAndTheWindowClosesInMidRun() {
    User user;
    QVERIFY(user.button("Precision example")->isEnabled());
    user.click("Precision example");
    QTRY_VERIFY_WITH_TIMEOUT(user.button("Cancel")->isEnabled(), kPatienceMs);
    QVERIFY(user.window.close());
  }

  void cancelBringsBackWhatWasOnScreen() {
    User user;
    user.open({kModel, samples_});
    const auto before = user.scene().result;
    childOf<PrecisionControls>(user.window).setSamples({kAllSamples});
    user.click("Analyse");
    QVERIFY(user.answer(QMessageBox::Discard).contains("not been saved"));
    QVERIFY(QTest::qWaitFor([&] { return user.scene().result != before; }, kPatienceMs));
    user.click("Cancel");
    QVERIFY(user.button("Analyse")->isEnabled());
    user.wait();
    QCOMPARE(user.scene().result, before);
    QCOMPARE(user.answer(), "");
  }

  void openingAnotherFileInMidRunDropsTheRun() {
    User user;
    user.open({kAllSamples});
    user.open({kModel});
    user.click("Analyse");
    user.open({kModel});
    QVERIFY(user.scene().graph && !user.scene().result);
  }

  void aBadFileIsNamedInADialogAndTheResultStays() {
    User user;
    user.open({kModel, samples_});
    const auto before = user.scene().result;
    write_file(toPath(folder_.filePath("cut.onnx")), read_file(kModel).substr(0, 5000));
    write_file(toPath(folder_.filePath("<b>list.json")), "[1]");
    write_file(toPath(folder_.filePath("notes.txt")), "text");
    for (const char* name : {"cut.onnx", "<b>list.json", "notes.txt", "absent.npz"}) {
      user.open({folder_.filePath(name)});
      const auto* box = qobject_cast<QMessageBox*>(QApplication::activeModalWidget());
      QVERIFY2(box != nullptr && box->textFormat() == Qt::PlainText, name);
      QVERIFY2(user.answer().contains(name), name);
    }

    const QString wrong = folder_.filePath("wrong.npz");
    write_npz(toPath(wrong), {{"image", Tensor::zeros(DType::Float32, {4, 1, 3, 28, 28})}});
    user.open({wrong});
    user.click("Analyse");
    user.answer(QMessageBox::Discard);
    user.wait();
    QVERIFY(user.answer().contains("wrong.npz"));
    QCOMPARE(user.scene().result, before);
  }

  void aSavedResultReopensTheSameAndExports() {
    QStringList headline;
    std::vector<QPointF> front;
    {
      User user;
      user.open({kModel, samples_});
      headline = labelsOf(childOf<Headline>(user.view));
      front = childOf<FrontChart>(user.window).points(FrontChart::kFront);
      user.save(folder_.filePath("saved"));
      QVERIFY(user.window.close());
    }
    User user;
    user.open({folder_.filePath("saved.json")});
    QCOMPARE(labelsOf(childOf<Headline>(user.view)), headline);
    QCOMPARE(childOf<FrontChart>(user.window).points(FrontChart::kFront), front);
    QVERIFY(!user.window.isWindowModified());

    user.exportReport(folder_.filePath("report.csv"));
    QCOMPARE(read_file(toPath(folder_.filePath("report.csv"))),
             csv_of(dataOf(*user.scene().result)));
  }

  void closingWithAnUnsavedResultAsksFirst() {
    User user;
    user.open({kModel, samples_});
    QVERIFY(!user.window.close());
    user.answer(QMessageBox::Cancel);
    QVERIFY(user.window.isVisible());

    QVERIFY(!user.window.close());
    user.answer(QMessageBox::Save);
    user.typeFileName(folder_.filePath("no/such/folder.json"));
    QVERIFY(user.answer().contains("folder.json"));
    QVERIFY(user.window.isVisible());

    QVERIFY(!user.window.close());
    user.answer(QMessageBox::Save);
    user.typeFileName(folder_.filePath("last.json"));
    QVERIFY(!user.window.isVisible());
    QVERIFY(load_as<PrecisionResult>(toPath(folder_.filePath("last.json"))).finished);
  }
};

ASSAY_SUITE_IN(MainWindowTest, QApplication)
#include "main_window_test.moc"
