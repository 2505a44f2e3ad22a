#include <QDoubleSpinBox>
#include <QProcess>
#include <QSpinBox>
#include <QTemporaryDir>

#include "engine/formats/file.h"
#include "engine/formats/npy.h"
#include "experiments/studies/result_file.h"
#include "gui/figures/figure_text.h"
#include "gui/views/cache/cache_view.h"
#include "gui/views/conv/conv_view.h"
#include "gui/views/experiment/experiment_view.h"
#include "gui/views/optimize/optimize_view.h"
#include "tests/experiments/studies/conv_layers.h"
#include "tests/gui/precision_user.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;
using namespace assay::test;

namespace {

/// What the line prints with --json, when a shell runs it in another folder.
Json resultOfLine(const QString& line) {
  QProcess shell;
  shell.setWorkingDirectory(QDir::rootPath());
  shell.start("/bin/sh", {"-c", line + " --json"});
  if (!shell.waitForFinished(kPatienceMs) || shell.exitCode() != 0) {
    throw Error(line.toStdString() + ": " + shell.readAllStandardError().toStdString());
  }
  return Json::parse(shell.readAllStandardOutput().toStdString());
}

/// The places where two results differ, other than in times and in the fields named.
QString differences(const Json& shown, const Json& run, const QStringList& ignored) {
  QStringList places;
  for (const Json& change : Json::diff(shown, run)) {
    const QString place = toText(change.at("path").get<std::string>());
    const auto covers = [&](const QString& field) { return place.contains(field); };
    if (!place.endsWith("_ms") && std::ranges::none_of(ignored, covers)) places << place;
  }
  return places.join(' ');
}

}  // namespace

/// The line that Copy as Command gives must lead to the result on screen.
class CopiedCommandTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_{QDir::tempPath() + "/it's a $folder"};

  QString fileWith(const QString& name, std::string_view text) const {
    write_file(toPath(folder_.filePath(name)), text);
    return folder_.filePath(name);
  }

  template <class AnyUser>
  QString differencesFromLine(AnyUser& user, const QStringList& ignored = {}) const {
    const QTemporaryDir saved;
    user.save(saved.filePath("shown.json"));
    return differences(load_result(toPath(saved.filePath("shown.json"))),
                       resultOfLine(user.copyCommand()), ignored);
  }

 private slots:
  void initTestCase() {
    qputenv("PATH", QFileInfo(ASSAY_COMMAND).path().toLocal8Bit() + ':' + qgetenv("PATH"));
  }

  void aModelAloneIsInspected() {
    User user;
    user.open({fileWith("model.onnx", read_file(kModel))});
    QCOMPARE(resultOfLine(user.copyCommand()).at("nodes").size(), user.scene().graph->nodes.size());
  }

  void aPlanWithAPinAndAnotherBudget() {
    const QString samples = folder_.filePath("few.npz");
    write_npz(toPath(samples), {{"image", read_npz(kAllSamples).at("image").slice(0, 0, 12)}});
    User user;
    user.open({kModel, samples});
    QCOMPARE(differencesFromLine(user), "");
    QTest::keyClick(user.find<QDoubleSpinBox>(), Qt::Key_Down);
    user.wait();
    QVERIFY(chooseFromMenu(childOf<GraphCanvas>(user.view), "Pin to fp32"));
    user.wait();
    QVERIFY(!user.scene().pinned.empty());
    QCOMPARE(differencesFromLine(user), "");
  }

  void layersWithRecordedTimes() {
    const PlantedLayerList list;
    ViewUser<ConvView> user;
    user.pick("Map", Qt::Key_Home);
    user.open({toText(list.path().string())});
    QCOMPARE(differencesFromLine(user), "");
  }

  void aTraceAndAGeneratedOne() {
    const QStringList viewOnly{"focus-capacity"};  // The capacity that is played.
    ViewUser<CacheView> user;
    user.open({fileWith("trace.csv", read_file(kDriftingTrace))});
    QCOMPARE(differencesFromLine(user, viewOnly), "");
    user.pick("Trace", Qt::Key_Down);
    user.type("Capacity", "33");
    user.type("Seed", "2");
    user.click("Run");
    user.wait();
    QCOMPARE(differencesFromLine(user, viewOnly), "");
  }

  void aMatrixAFolderAndAStream() {
    ViewUser<OptimizeView> user;
    user.open({fileWith("a.csv", "3,0\n1,2\n")});
    QCOMPARE(differencesFromLine(user), "");

    QVERIFY(QDir(folder_.path()).mkdir("matrices"));
    fileWith("matrices/a.csv", "3,0\n1,2\n");
    fileWith("matrices/b.csv", "9,0\n1,1\n");
    user.open({folder_.filePath("matrices")});
    QCOMPARE(differencesFromLine(user), "");

    user.pick("Source", Qt::Key_Home);
    user.find<QSpinBox>("Problems")->setValue(4);
    user.type("Budget", "200");
    user.click("Run");
    user.wait();
    QCOMPARE(differencesFromLine(user), "");
  }

  void anyOtherStudy() {
    ViewUser<AnyStudyView> user;
    user.click("Any study example");
    user.find<QComboBox>("Study")->setCurrentText("analyze");
    user.type("File", fileWith("a.csv", "3,0\n1,2\n"));
    user.type("Seed", "5");
    user.click("Run");
    user.wait();
    QCOMPARE(differencesFromLine(user), "");
  }

  void anExperiment() {
    ViewUser<ExperimentView> user;
    user.open(
        {fileWith("e.toml", "seeds = [1, 2]\n[[study]]\ncommand = 'cache'\ngenerate = 'zipf'")});
    user.click("Run");
    user.wait();
    QCOMPARE(differencesFromLine(user), "");
  }
};

ASSAY_SUITE_IN(CopiedCommandTest, QApplication)
#include "copied_command_test.moc"
#include "gui/views/any_study_view.h"
