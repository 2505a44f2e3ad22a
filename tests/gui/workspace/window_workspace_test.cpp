#include <QDir>
#include <QDockWidget>
#include <QSpinBox>

#include "engine/formats/file.h"
#include "gui/figures/figure_text.h"
#include "gui/views/cache/simulate_view.h"
#include "gui/views/conv/conv_view.h"
#include "gui/views/experiment/experiment_view.h"
#include "gui/views/optimize/optimize_view.h"
#include "gui/views/precision/precision_board.h"
#include "gui/views/precision/precision_view.h"
#include "tests/gui/workspace/workspace_user.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;
using namespace assay::test;

class WindowWorkspaceTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;

  /// Makes a folder with a trace and a workspace that has replayed it.
  QString savedProject(const QString& name) const {
    const QString project = folder_.filePath(name);
    QDir().mkpath(project + "/data");
    QFile::copy(kDriftingTrace, project + "/data/trace.csv");
    WorkspaceUser user;
    user.open({project + "/data/trace.csv"});
    user.saveWorkspace(project + "/work");
    return project;
  }

  static std::vector<Json> resultsIn(const WorkspaceUser& user) {
    std::vector<Json> results;
    for (const StudyView* view : user.window.findChildren<StudyView*>()) {
      if (view->hasOutput()) results.push_back(view->sharedOutput()->stored().json);
    }
    std::ranges::sort(results, {}, [](const Json& json) { return json["study"].dump(); });
    return results;
  }

 private slots:
  void everyViewsResultTheControlsAndTheLayoutComeBack() {
    const QString file = folder_.filePath("all.assay");
    WorkspaceUser first;
    for (const char* study : {"precision-arrays", "conv", "optimize", "run", "infer"})
      first.open({QString(kStoredResults) + study + "-v1.json"});
    first.open({kDriftingTrace});
    first.shown().findChild<QSpinBox*>("Capacity")->setValue(77);
    first.shown().findChild<QDockWidget*>()->toggleViewAction()->trigger();
    first.saveWorkspace(file);
    QVERIFY(!first.window.isWindowModified() && first.window.close());

    WorkspaceUser user;
    user.open({file});
    QVERIFY(!user.answer().contains("left out"));  // The stored results' inputs are long gone.
    QCOMPARE(resultsIn(user).size(), 6U);
    QVERIFY(resultsIn(user) == resultsIn(first));
    QVERIFY(user.shown().isVisible() && user.shown().state() == first.shown().state());
    QCOMPARE(user.shown().findChild<QSpinBox*>("Capacity")->value(), 77);
    QTRY_VERIFY(!user.shown().findChild<QDockWidget*>()->isVisible());
    QVERIFY(user.window.windowTitle().startsWith("all.assay") && user.window.close());
  }

  void aModelItsPinsAndAStreamsSettingsComeBackBeforeAnyRun() {
    const QString file = folder_.filePath("pins.assay");
    WorkspaceUser first;
    first.open({kModel});
    PrecisionOptions options = first.shown<PrecisionControls>().options();
    options.criteria.max_accuracy_loss = 0.035;
    options.pins = {{"stem/*", Scheme::Fp32}};
    first.shown<PrecisionControls>().setOptions(options);
    first.shown<OptimizeControls>().reset();
    first.shown<OptimizeView>().findChild<QSpinBox*>("Problems")->setValue(17);
    first.saveWorkspace(file);

    WorkspaceUser user;
    user.open({file});
    QCOMPARE(user.shown<OptimizeControls>().options().stream.problems, 17);
    const PrecisionOptions restored = user.shown<PrecisionControls>().options();
    QVERIFY(restored.criteria == options.criteria && restored.pins.size() == 1);
    QCOMPARE(restored.pins[0].pattern, "stem/*");
    QCOMPARE(user.shown<PrecisionBoard>().scene().graph->nodes.size(), 35U);
    QVERIFY(resultsIn(user).empty());
  }

  void filesWithNoResultComeBackAndAreNotRun() {
    const QString file = folder_.filePath("files.assay");
    const QString matrix = folder_.filePath("matrix.mtx");
    write_file(toPath(matrix), "%%MatrixMarket matrix array real general\n2 2\n2\n0\n0\n3\n");
    writeWorkspace(toPath(file), {{.views = {{.name = "Precision", .files = {kModel, kAllSamples}},
                                             {.name = "Optimiser", .files = {matrix}}}},
                                  "Precision"});
    WorkspaceUser user;
    user.open({file});
    QCOMPARE(user.answer(), "");
    QCOMPARE(user.shown<PrecisionBoard>().scene().graph->nodes.size(), 35U);
    QCOMPARE(user.shown<OptimizeView>().openedFiles(), QStringList{matrix});
    QVERIFY(resultsIn(user).empty());
  }

  void itsInputsFollowAFolderThatMoves() {
    const QString moved = folder_.filePath("moved");
    QVERIFY(QDir().rename(savedProject("old"), moved));
    WorkspaceUser user;
    user.open({moved + "/work.assay"});
    QCOMPARE(user.answer(), "");
    QCOMPARE(firstWord(user.shown().state().arguments, "trace"), moved + "/data/trace.csv");
    QVERIFY(user.shown().command().contains(moved + "/data/trace.csv"));
  }

  void anExperimentAndTheLiveCachesControlsFollowItToo() {
    const QDir old(folder_.filePath("trials"));
    QVERIFY(old.mkpath("."));
    QVERIFY(QFile::copy(QString(kStoredResults) + "experiment-v1.toml", old.filePath("x.toml")));
    WorkspaceUser first;
    first.open({old.filePath("x.toml")});
    first.shown<SimulateView>().findChild<QSpinBox*>("Capacity")->setValue(5);
    first.saveWorkspace(old.filePath("work"));
    const QDir moved(folder_.filePath("moved trials"));
    QVERIFY(QDir().rename(old.path(), moved.path()));

    WorkspaceUser user;
    user.open({moved.filePath("work.assay")});
    QCOMPARE(user.answer(), "");
    QCOMPARE(firstWord(user.shown<ExperimentView>().state().arguments, "experiment"),
             moved.filePath("x.toml"));
    QCOMPARE(user.shown<SimulateView>().findChild<QSpinBox*>("Capacity")->value(), 5);
    QCOMPARE(moved.entryList(QDir::AllEntries | QDir::NoDotAndDotDot).size(), 2);
  }

  void aMissingInputIsExplainedAndItsResultStillShown() {
    const QString project = savedProject("gone");
    QVERIFY(QFile::remove(project + "/data/trace.csv"));
    WorkspaceUser user;
    user.open({project + "/work.assay"});
    QVERIFY(user.answer().contains(project + "/data/trace.csv"));
    QVERIFY(user.shown().isVisible() && user.shown().hasOutput());
  }

  void itReplacesAllThatWasOpenButOnlyIfItIsIntactAndTheUserAgrees() {
    const QString file = savedProject("other") + "/work.assay";
    const QString cut = folder_.filePath("cut.assay");
    write_file(toPath(cut), read_file(toPath(file)).substr(0, 2000));
    WorkspaceUser user;
    user.open({QString(kStoredResults) + "conv-v1.json"});
    user.shown<ConvView>().setSaved(false);
    user.open({cut});
    QVERIFY(user.answer().contains("cut.assay"));
    user.open({file});
    QVERIFY(user.answer(QMessageBox::Cancel).contains("not been saved"));
    QVERIFY(user.shown<ConvView>().hasOutput() && !user.shown().hasOutput());

    user.open({file});
    user.answer(QMessageBox::Discard);
    user.wait();
    QVERIFY(!user.shown<ConvView>().hasOutput() && user.shown().hasOutput());
    user.choose("New Workspace");
    QVERIFY(resultsIn(user).empty() && user.window.windowTitle() == "Assay[*]");
    user.window.findChild<QPushButton*>("Cache example")->click();
    user.wait();
    QVERIFY(user.shown().isVisible() && user.shown().hasOutput());
  }

  void aResultInTheWrongViewIsLeftOut() {
    const QString file = folder_.filePath("wrong.assay");
    const auto result = std::make_shared<const Outcome>(
        open_result(toPath(QString(kStoredResults) + "cache-v1.json")));
    writeWorkspace(toPath(file), {{.views = {{"Convolution", result}, {"Future", result}}}});
    WorkspaceUser user;
    user.open({file});
    const QString said = user.answer();
    QVERIFY(said.contains("Convolution: it cannot show") && said.contains("Future: this version"));
  }

  void closingAsksOnceAboutAChangedWorkspaceAndSavesIt() {
    const QString file = savedProject("changed") + "/work.assay";
    WorkspaceUser user;
    user.open({file});
    user.shown().findChild<QSpinBox*>("Capacity")->setValue(9);
    QVERIFY(!user.window.close());
    QVERIFY(user.answer(QMessageBox::Save).contains("work.assay has changed"));
    user.wait();
    QVERIFY(!user.window.isVisible());
    const Workspace saved = readWorkspace(toPath(file)).workspace;
    const auto cache = std::ranges::find(saved.work.views, QString("Cache"), &ViewRecord::name);
    QCOMPARE(firstWord(cache->state.arguments, "capacity"), "9");
  }

  void theStoredSampleOpens() {
    WorkspaceUser user;
    user.open({QString(kStoredResults) + "workspace-v1.assay"});
    QVERIFY(!user.answer().contains("left out"));
    QVERIFY(user.shown<PrecisionView>().hasOutput() && user.shown().hasOutput());
    QCOMPARE(firstWord(user.shown().state().arguments, "trace"),
             QFileInfo(kDriftingTrace).canonicalFilePath());
  }
};

ASSAY_SUITE_IN(WindowWorkspaceTest, QApplication)
#include "window_workspace_test.moc"
