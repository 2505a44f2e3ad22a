#include "gui/views/conv/conv_view.h"

#include <qcustomplot.h>

#include <QAbstractItemModelTester>
#include <QDoubleSpinBox>
#include <QTableView>

#include "experiments/studies/conv/conv_study.h"
#include "gui/figures/conv_charts.h"
#include "gui/figures/figure_text.h"
#include "gui/models/layer_table_model.h"
#include "gui/views/conv/conv_board.h"
#include "gui/views/conv/layer_inspector.h"
#include "gui/views/precision/precision_board.h"
#include "tests/experiments/studies/conv_layers.h"
#include "tests/gui/window_user.h"
#include "tests/support/suite.h"
#include "tests/support/test_model.h"

using namespace assay;
using namespace assay::gui;

namespace assay::test {

/// A window with planted records, used as a person would use its convolution view.
class ConvUser : public ViewUser<ConvView> {
 public:
  explicit ConvUser(const QString& map = {}) {
    map.isEmpty() ? pick("Map", Qt::Key_Home) : find<QComboBox>("Map")->setCurrentText(map);
    window.resize(1600, 900);
  }

  void open(const std::filesystem::path& path) { ViewUser::open({toText(path.string())}); }
  void clickAndWait(const QString& name) {
    click(name);
    wait();
  }
  static void clickAt(Plot& chart, QPointF point) {
    chart.canvas().replot();
    QTest::mouseClick(&chart.canvas(), Qt::LeftButton, {}, chart.pixelOf(point).toPoint());
  }

  QAbstractItemModel& table() { return *find<QTableView>()->model(); }
  QVariant cell(int row, const QString& heading, int role = Qt::DisplayRole) {
    int column = 0;
    while (column < table().columnCount() &&
           table().headerData(column, Qt::Horizontal) != heading) {
      ++column;
    }
    return table().index(row, column).data(role);
  }
  QString candidates() const { return childOf<LayerInspector>(view).toPlainText(); }

  PlantedLayerList list;

  ConvBoard& board = childOf<ConvBoard>(view);
};

}  // namespace assay::test

using namespace assay::test;

class ConvViewTest : public QObject {
  Q_OBJECT

 private slots:
  void aLayerListOpensHereWithItsTimesAndPicks() {
    ConvUser user;
    const QAbstractItemModelTester tester(&user.table());
    user.open(user.list.path());
    QVERIFY(user.view.isVisible() && user.view.hasUnsavedOutput());
    QCOMPARE(user.cell(0, "Layer"), "<b>small</b>");
    QCOMPARE(user.cell(1, "fft"), "16 ms");
    QVERIFY(user.cell(0, "direct", LayerTableModel::ChosenRole).toBool());
    QVERIFY(
        user.cell(0, "winograd", LayerTableModel::MarksRole).toString().toUpper().contains('F'));
    QVERIFY(user.cell(0, "im2col", LayerTableModel::MarksRole).toString().contains('H'));
    QVERIFY(user.cell(1, "winograd", Qt::ToolTipRole).toString().contains("Does not apply"));
    QVERIFY(labelsOf(user.view).contains("4.00×"));
    QVERIFY(user.candidates().startsWith("<b>small</b>"));
    QVERIFY(user.candidates().contains("hints' rule: im2col (regret 3.00)"));
    QVERIFY(!user.window.grab().isNull());
  }

  void theRooflineAndTheSortedTableShareTheSelection() {
    ConvUser user;
    user.open(user.list.path());
    auto& roofline = childOf<RooflineChart>(user.view);
    QCOMPARE(roofline.points("Roof").at(1), QPointF(4, 80));
    const QPointF large = roofline.points("im2col").at(0);
    QCOMPARE(large.y(), 2.0 * 65 * 65 * 8 * 8 * 64 / 2 / 1e6);
    user.find<QTableView>()->sortByColumn(1, Qt::DescendingOrder);
    ConvUser::clickAt(roofline, large);
    QVERIFY(user.candidates().startsWith("=large"));
    QCOMPARE(user.find<QTableView>()->currentIndex().row(), 0);
    QTest::keyClick(user.find<QTableView>(), Qt::Key_Down);
    QCOMPARE(user.board.selected()->name, "<b>small</b>");
  }

  void editedHintsShowTheirRegretAndAreNotSaved() {
    ConvUser user;
    user.open(user.list.path());
    QVERIFY(labelsOf(user.view).contains("1.73×"));
    QTest::keyClick(user.find<QComboBox>("Small"), Qt::Key_Home);
    user.wait();
    QCOMPARE(user.cell(0, "Regret\nof H"), "1.00");
    QCOMPARE(user.cell(1, "Regret\nof H"), "3.00");
    user.find<QDoubleSpinBox>("Compute")->setValue(200);
    user.wait();
    QCOMPARE(childOf<RooflineChart>(user.view).points("Roof").at(1), QPointF(10, 200));

    user.save(toText(user.list.path("saved.json").string()));
    QVERIFY(load_as<ConvResult>(user.list.path("saved.json")).hints == kPlantedHints);

    user.clickAndWait("Fixed rule");
    QCOMPARE(labelsOf(user.view).count("4.00×"), 2);
    user.clickAndWait("Measured");
    QVERIFY(labelsOf(user.view).contains("1.73×"));
  }

  void theMapFillsInLiveAndCancellingBringsBackWhatWasThere() {
    ConvUser user("depthwise");
    user.window.openFiles({toText(user.list.path().string())});
    const auto& shown = user.board.result();
    QTRY_VERIFY_WITH_TIMEOUT(shown && shown->map->cells[1].chosen(), kPatienceMs);
    auto& map = childOf<WinnerChart>(user.view);
    QVERIFY(map.underlayAt({1, 0}).contains(" wins") &&
            map.underlayAt({5, 5}).contains("Not timed"));
    ConvUser::clickAt(map, {1, 0});
    QVERIFY(user.candidates().startsWith("3×3, 4→4 on 32×32, depthwise"));
    QVERIFY(!user.window.grab().isNull());
    user.clickAndWait("Cancel");
    QVERIFY(!shown && !user.view.hasOutput());
  }

  void aSavedResultOpensWithoutItsInput() {
    ConvUser user;
    user.open(ASSAY_SOURCE_DIR "/tests/stored/conv-v1.json");
    QVERIFY(user.view.isVisible() && user.view.hasOutput() && !user.view.hasUnsavedOutput());
    QCOMPARE(user.table().rowCount(), 2);
    QVERIFY(!user.find<QPushButton>("Run")->isEnabled());
  }

  void aBrokenListNamesItsRowAndKeepsTheResult() {
    ConvUser user;
    user.open(ASSAY_SOURCE_DIR "/tests/stored/conv-v1.json");
    write_file(user.list.path(), read_file(user.list.path()) + "odd,1,6,8,8,8,3,3,1,1,1,4\n");
    user.open(user.list.path());
    QVERIFY(user.answer().contains("line 4, layer \"odd\""));
    QCOMPARE(user.table().rowCount(), 2);
  }

  void aModelOpenedFromTheConvolutionCardIsTimedHere() {
    ConvUser user;
    user.click("Convolution files");
    user.typeFileName(kModel);
    QVERIFY(user.view.isVisible() && user.board.result()->finished);
  }

  void aConvNodeInTheGraphOpensHere() {
    ConvUser user;
    user.open(example_file("model.onnx"));
    auto& precision = childOf<PrecisionBoard>(user.window);
    std::vector<NodeId> convolutions;
    for (const NodeSummary& node : precision.scene().graph->nodes) {
      if (node.op == "Conv") convolutions.push_back(node.id);
    }
    clickNode(childOf<GraphCanvas>(precision), convolutions.back(), true);
    user.wait();
    QVERIFY(user.view.isVisible() && user.board.selected()->id == convolutions.back());

    const auto timed = user.board.result();
    precision.select(convolutions.front());
    precision.layerAction()->trigger();
    QVERIFY(user.board.result() == timed && user.board.selected()->id == convolutions.front());
    precision.select(precision.scene().graph->nodes.back().id);
    QVERIFY(!precision.layerAction()->isEnabled());
  }

  void theExampleStartsWithOneClickAndTheWindowClosesInMidRun() {
    ConvUser user;
    auto* example = user.window.findChild<QPushButton*>("Convolution example");
    QVERIFY(example->isEnabled());
    QTest::mouseClick(example, Qt::LeftButton);
    QTRY_VERIFY_WITH_TIMEOUT(user.board.result() && user.board.result()->timed_layers() > 0,
                             kPatienceMs);
    QVERIFY(user.button("Cancel")->isEnabled() && user.window.close());
  }
};

ASSAY_SUITE_IN(ConvViewTest, QApplication)
#include "conv_view_test.moc"
