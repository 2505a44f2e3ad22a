#include "gui/views/any_study_view.h"

#include <QTableView>
#include <QTemporaryDir>
#include <ctime>

#include "engine/formats/file.h"
#include "experiments/studies/model/inspect_study.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/graph_diagram.h"
#include "gui/figures/tensor_charts.h"
#include "gui/views/conv/conv_view.h"
#include "gui/views/document_board.h"
#include "gui/views/option_form.h"
#include "tests/gui/window_user.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;
using namespace assay::test;

namespace {

class AnyStudyUser : public ViewUser<AnyStudyView> {
 public:
  AnyStudyUser() { click("Any study example"); }

  void choose(const QString& study) { find<QComboBox>("Study")->setCurrentText(study); }
  void run() {
    click("Run");
    wait();
  }
  QString shownText() const { return labelsOf(childOf<DocumentBoard>(view)).join('\n'); }
};

/// Of this thread alone, so that neither a job nor a busy machine adds to it.
double cpuSeconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

/// A chain with nested skips, as in a U-Net: few nodes to list, and much to lay out.
GraphSummary nestedSkips(NodeId nodes) {
  GraphSummary graph;
  for (NodeId id = 0; id < nodes; ++id) {
    NodeSummary& node = graph.nodes.emplace_back();
    node.id = id;
    node.name = std::to_string(id);
    node.op = "Add";
    if (id > 0) node.predecessors.push_back(id - 1);
    if (id > nodes / 2) node.predecessors.push_back(nodes - 1 - id);
  }
  return graph;
}

}  // namespace

class AnyStudyViewTest : public QObject {
  Q_OBJECT

  const QString stored_ = ASSAY_SOURCE_DIR "/tests/stored/";
  QTemporaryDir folder_;

 private slots:
  void everyOptionOfEveryStudyHasAField() {
    AnyStudyUser user;
    QVERIFY(user.view.isVisible());
    QCOMPARE(user.find<QComboBox>("Study")->count(), std::ssize(studies()));
    for (const Study& study : studies()) {
      user.choose(toText(study.name));
      const StudyOptions options(study);
      for (const OptionSpec& option : options.list().options()) {
        const QString label = capitalised(toText(option.name)).replace('-', ' ');
        const bool offered = !option.is_hidden && label != "Save" && label != "Report";
        const auto* field = childOf<OptionForm>(user.view).findChild<QWidget*>(label);
        QVERIFY2((field != nullptr) == offered, qPrintable(toText(study.name) + ' ' + label));
      }
    }
  }

  void aStudyRunsWithItsOptionsAndIsShownSavedAndExported() {
    const QString matrix = folder_.filePath("<b>a.csv");
    write_file(toPath(matrix), "4,0\n0,-1\n");
    AnyStudyUser user;
    user.choose("analyze");
    user.find<QLineEdit>("File")->findChild<QMenu*>()->actions().front()->trigger();
    user.typeFileName(matrix);
    user.type("Seed", "7");
    user.choose("inspect");
    user.choose("analyze");
    user.run();
    QVERIFY2(user.shownText().contains("has the condition number 4"), qPrintable(user.answer()));
    QVERIFY(user.shownText().contains("<b>a.csv"));
    for (const QLabel* label : childOf<DocumentBoard>(user.view).findChildren<QLabel*>()) {
      QCOMPARE(label->textFormat(), Qt::PlainText);
    }
    QCOMPARE(childOf<SpectrumChart>(user.view).points("Singular value"),
             std::vector<QPointF>({{1, 4}, {2, 1}}));
    QCOMPARE(user.find<QTableView>("Provenance")->model()->index(0, 4).data(), "7");
    QVERIFY(user.copyCommand().contains("--seed 7") && user.view.hasUnsavedOutput());

    user.save(folder_.filePath("saved.json"));
    const Outcome saved = open_result(toPath(folder_.filePath("saved.json")));
    QCOMPARE(saved.provenance().seed, 7U);
    user.exportReport(folder_.filePath("report.csv"));
    QCOMPARE(read_file(toPath(folder_.filePath("report.csv"))),
             csv_of(saved.document(Detail::Full).data));
  }

  void aFailureIsADialogAndKeepsTheResult() {
    AnyStudyUser user;
    user.choose("inspect");
    user.run();
    QVERIFY(user.answer().contains("MODEL.onnx is required"));
    user.open({stored_ + "inspect-v1.json"});
    const QString shown = user.shownText();
    user.type("Model", folder_.filePath("absent.onnx"));
    user.run();
    QVERIFY(user.answer().contains("absent.onnx"));
    QCOMPARE(user.shownText(), shown);
  }

  void itOpensOnlyTheResultsThatNoOtherViewTakes() {
    AnyStudyUser user;
    user.open({stored_ + "conv-v1.json"});
    QVERIFY(childOf<ConvView>(user.window).isVisible() && !user.view.hasOutput());
    for (const auto& [study, text] :
         {std::pair("inspect", "The graph."), {"infer", "One sample takes"}}) {
      user.open({stored_ + study + "-v1.json"});
      QVERIFY(user.view.isVisible() && user.view.hasOutput() && !user.view.hasUnsavedOutput());
      QCOMPARE(user.find<QComboBox>("Study")->currentText(), study);
      QVERIFY(user.find<QLineEdit>("Model")->text().endsWith(".onnx"));
      QVERIFY2(user.shownText().contains(text), text);
    }
  }

  void aLargeGraphIsLaidOutOffTheWindowsThread() {
    auto result = load_as<InspectResult>(toPath(stored_ + "inspect-v1.json"));
    result.graph = nestedSkips(700);
    save_result(toPath(folder_.filePath("large.json")), store(result));
    const double beforeLayout = cpuSeconds();
    const GraphDiagram diagram(result.graph);
    const double layout = cpuSeconds() - beforeLayout;

    AnyStudyUser user;
    user.open({stored_ + "inspect-v1.json"});  // The first page loads the fonts.
    const double beforeOpening = cpuSeconds();
    user.open({folder_.filePath("large.json")});
    const double window = cpuSeconds() - beforeOpening;
    QVERIFY(user.shownText().contains("too large to label"));
    QVERIFY2(window < layout / 2, qPrintable(QString("%1 s against %2 s").arg(window).arg(layout)));
  }

  void aSavedResultNamesNoFileToWrite() {
    Json result = load_result(toPath(stored_ + "infer-v1.json"));
    const StudyOptions options(find_study("infer"));
    Words outputs;
    for (const OptionSpec& option : options.list().options()) {
      if (option.type != OptionSpec::Type::Output) continue;
      result["provenance"]["options"][outputs.emplace_back(option.name)] = "theirs.npz";
    }
    QVERIFY(outputs.size() > 2);  // More than "save" and "report", which have no field.
    save_result(toPath(folder_.filePath("theirs.json")), result);
    AnyStudyUser user;
    user.open({folder_.filePath("theirs.json")});
    const Arguments arguments = childOf<OptionForm>(user.view).arguments();
    QVERIFY(arguments.contains("model"));
    for (const std::string& name : outputs) QVERIFY2(!arguments.contains(name), name.c_str());
  }

  void figuresOfAnUnknownNameAreDrawnFromTheirCharts() {
    Document document;
    document.add_figures(
        "new",
        {{"Growth.", "", {"step"}, {"size", true}, {{"Ours", {{1, 10}, {2, 0}, {3, 100}}}}}});
    DocumentBoard board;
    board.setDocument(std::make_shared<const Document>(document));
    QCOMPARE(childOf<Plot>(board).points("Ours"), std::vector<QPointF>({{1, 10}, {3, 100}}));
    QVERIFY(labelsOf(board).contains("Growth."));
  }
};

ASSAY_SUITE_IN(AnyStudyViewTest, QApplication)
#include "any_study_view_test.moc"
