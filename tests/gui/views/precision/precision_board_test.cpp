#include "gui/views/precision/precision_board.h"

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QComboBox>
#include <QDockWidget>
#include <QLineEdit>
#include <QTableView>
#include <QTextDocumentFragment>
#include <QToolTip>

#include "gui/figures/output_charts.h"
#include "gui/figures/tensor_charts.h"
#include "gui/figures/tensor_picture.h"
#include "gui/views/headline.h"
#include "gui/views/precision/node_inspector.h"
#include "gui/views/precision/node_table.h"
#include "tests/gui/small_result.h"
#include "tests/gui/widget_probes.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;
using test::childOf;

namespace {

void present(PrecisionBoard& board, const PrecisionScene& document) {
  board.resize(1350, 690);
  board.show();
  board.setScene(document);
  QApplication::processEvents();
}

class PaintCounter : public QObject {
 public:
  bool eventFilter(QObject* /*watched*/, QEvent* event) override {
    paints += event->type() == QEvent::Paint ? 1 : 0;
    return false;
  }

  int paints = 0;
};

}  // namespace

class PrecisionBoardTest : public QObject {
  Q_OBJECT

  JobRunner jobs_;

 private slots:
  void clickingANodeShowsItsCandidatesWithMarkupAsText() {
    PrecisionBoard board(jobs_);
    present(board, PrecisionScene::ofResult(test::smallResult()));
    test::clickNode(childOf<GraphCanvas>(board), 4);
    const QString page = childOf<NodeInspector>(board).toPlainText().simplified();
    for (const char* part :
         {"<b>x</b> %1 &amp;", "Scheme ■ int8", "Kernel im2col", "Loss 1.25%", "Speed-up 2.50×",
          "Confidence 0.75", "int8 is <i>faster</i>.", "fp32 1.5 ms 1.00× 0% direct · 2.5× slower",
          "int8 600 µs 2.50× 1.25% im2col · ✓ fastest"}) {
      QVERIFY2(page.contains(part), qPrintable(part + (" is not in " + page)));
    }
  }

  void anotherRuntimesFiguresNameItAndShowTheirNoise() {
    PrecisionBoard board(jobs_);
    present(board, PrecisionScene::ofResult(test::foreignResult()));
    test::clickNode(childOf<GraphCanvas>(board), 4);
    const QString shown = childOf<NodeInspector>(board).toPlainText().simplified() +
                          test::labelsOf(childOf<Headline>(board)).join('|');
    for (const char* part :
         {"Scheme ■ int8 (7-bit weights) Runs as <u>QLinearConv", "Loss ≈1.25%",
          "Speed-up 2.50× ± 0.05 in ONNX Runtime", "7-bit weights · QLinearConv · ✓ fastest",
          "Timed in ONNX Runtime 1.2.3 on <i>Far</i> CPU.", "≈ is estimated",
          "2.10× ± 0.04|speed-up in ONNX Runtime"}) {
      QVERIFY2(shown.contains(part), qPrintable(part + (" is not in " + shown)));
    }
    QVERIFY(!shown.contains("im2col"));
  }

  void aBoxsToolTipSaysWhatBecameOfTheNodesInIt() {
    PrecisionBoard board(jobs_);
    present(board, PrecisionScene::ofResult(test::foreignResult()));
    auto& canvas = childOf<GraphCanvas>(board);
    test::clickNode(canvas, 0);
    const QPoint pixel =
        canvas.toWidget()
            .map(canvas.picture().diagram->layout.boxes[*canvas.picture().selectedBox].center())
            .toPoint();
    QHelpEvent help(QEvent::ToolTip, pixel, canvas.mapToGlobal(pixel));
    QApplication::sendEvent(&canvas, &help);
    QVERIFY(QTextDocumentFragment::fromHtml(QToolTip::text())
                .toPlainText()
                .contains("BatchNormalization in ONNX Runtime: fused into \"stem\""));
    QToolTip::hideText();
  }

  void aFusedNodeWithAChoiceGetsItsOwnBoxAndOnlyItsOwnPins() {
    PrecisionResult result = test::foreignResult();
    result.graph.nodes[5].fused_into = 4;
    NodeSummary relu = result.graph.nodes[5];
    relu.id = 6;
    relu.op = "Relu";
    relu.predecessors = {5};
    result.graph.nodes.push_back(relu);
    PrecisionBoard board(jobs_);
    present(board, PrecisionScene::ofResult(result));
    auto& canvas = childOf<GraphCanvas>(board);
    test::clickNode(canvas, 5);
    QCOMPARE(board.selected(), 5);
    QCOMPARE(canvas.selectedBox()->fused, QStringList("Relu"));
    QCOMPARE(canvas.picture().tagOf(*canvas.picture().selectedBox), "int8");
    QStringList offered;
    for (const QAction* action : childOf<PinMenu>(board).actions()) {
      if (action->isVisible() && action->text().startsWith("Pin")) offered << action->text();
    }
    QCOMPARE(offered, QStringList({"Pin to fp32", "Pin to int8"}));

    const auto pins = withChanges({{"*", Scheme::Int8}}, {{4, std::nullopt}}, board.scene());
    QCOMPARE(pins.size(), 2U);
    QCOMPARE(pins.back().pattern, "sum");
  }

  void theInspectorLinksToWhatANodeReadsAndFeeds() {
    PrecisionBoard board(jobs_);
    present(board, PrecisionScene::ofModel(test::smallGraph()));
    test::clickNode(childOf<GraphCanvas>(board), 5);
    auto& inspector = childOf<NodeInspector>(board);
    QVERIFY(inspector.toPlainText().simplified().endsWith(
        "Reads stem Conv 1×8×4×4 <b>x</b> %1 &amp; Conv 1×8×4×4 Feeds scores Output"));
    QTextCursor link = inspector.document()->find("stem");
    link.setPosition(link.position() - 2);
    QTest::mouseClick(inspector.viewport(), Qt::LeftButton, {},
                      inspector.cursorRect(link).center());
    QCOMPARE(board.selected(), 0);
  }

  void theInspectorListsAttributesAsText() {
    GraphSummary graph = test::smallGraph();
    graph.nodes[0].attributes = {{"<i>mode", "<b>same"}, {"pads", "[1, 1]"}};
    PrecisionBoard board(jobs_);
    present(board, PrecisionScene::ofModel(graph));
    test::clickNode(childOf<GraphCanvas>(board), 0);
    QVERIFY(childOf<NodeInspector>(board).toPlainText().simplified().contains(
        "Attributes <i>mode <b>same pads [1, 1]"));
  }

  void theSortedTableAndTheGraphFollowEachOther() {
    PrecisionBoard board(jobs_);
    present(board, PrecisionScene::ofResult(test::smallResult()));
    auto& canvas = childOf<GraphCanvas>(board);
    auto& table = childOf<QTableView>(childOf<NodeTable>(board));
    table.sortByColumn(0, Qt::DescendingOrder);
    test::clickNode(canvas, 5);
    QCOMPARE(table.selectionModel()->selectedRows().at(0).data(), "5");

    const QPoint secondRow = table.visualRect(table.model()->index(1, 1)).center();
    QTest::mouseClick(table.viewport(), Qt::LeftButton, {}, secondRow);
    QCOMPARE(board.selected(), 4);
    QCOMPARE(canvas.picture().selectedBox, canvas.picture().diagram->boxOfNode[4]);

    QTest::mouseClick(&canvas, Qt::LeftButton, {}, {2, 2});
    QVERIFY(!table.selectionModel()->hasSelection());
  }

  void onlyNodesWithAChoiceAreColoured() {
    PrecisionBoard board(jobs_);
    present(board, PrecisionScene::ofResult(test::smallResult()));
    const std::map<NodeId, QString> expected{{0, "fp32"}, {4, "int8"}};
    QCOMPARE(childOf<GraphCanvas>(board).picture().tags, expected);
  }

  void theGraphCanBeColouredByEachNodesFigures() {
    PrecisionBoard board(jobs_);
    present(board, PrecisionScene::ofResult(test::smallResult()));
    const GraphPicture& picture = childOf<GraphCanvas>(board).picture();
    const Theme theme(board.palette());
    const auto badge = [&](NodeId node) {
      return picture.badgeOf(*picture.diagram->boxOfNode[node], theme);
    };
    for (const char* expected : {"0% 1.25%", "200 µs 600 µs", "1.00× 2.50×"}) {
      QTest::keyClick(board.findChild<QComboBox*>("Colour by"), Qt::Key_Down);
      QCOMPARE(badge(0).text + ' ' + badge(4).text, expected);
      QCOMPARE(badge(4).color, Theme::heat(1));
      QVERIFY(badge(0).color != badge(4).color && badge(5).text.isEmpty());
    }
  }

  void aSearchStepsThroughItsMatches() {
    PrecisionBoard board(jobs_);
    present(board, PrecisionScene::ofModel(test::smallGraph()));
    auto* find = board.findChild<QLineEdit*>("Find");
    QTest::keyClicks(find, "conv");
    for (const NodeId expected : {0, 4, 0}) {
      QCOMPARE(board.selected(), expected);
      QTest::keyClick(find, Qt::Key_Return);
    }
    QTest::keyClicks(find, " relu");
    QCOMPARE(board.selected(), 0);
    QCOMPARE(childOf<GraphCanvas>(board).picture().foundBoxes->size(), 1U);
    find->clear();
    QVERIFY(!childOf<GraphCanvas>(board).picture().foundBoxes);
  }

  void theFilterKeepsMatchingRowsAndTheSelection() {
    PrecisionBoard board(jobs_);
    present(board, PrecisionScene::ofResult(test::smallResult()));
    const auto& table = childOf<QTableView>(childOf<NodeTable>(board));
    const QAbstractItemModelTester tester(table.model());
    auto* filter = board.findChild<QLineEdit*>("Filter");
    QTest::keyClicks(filter, "CONV int8");
    QCOMPARE(table.model()->rowCount(), 1);
    QCOMPARE(table.model()->index(0, 0).data(), "4");
    filter->clear();
    QCOMPARE(table.selectionModel()->selectedRows().at(0).data(), "0");
  }

  void aScopeFoldsFromItsMenuAndUnfoldsOnADoubleClick() {
    GraphSummary graph = test::smallGraph();
    graph.nodes[4].name = "block/conv";
    graph.nodes[5].name = "block/sum";
    PrecisionBoard board(jobs_);
    present(board, PrecisionScene::ofModel(graph));
    auto& canvas = childOf<GraphCanvas>(board);
    test::clickNode(canvas, 5);
    QVERIFY(test::chooseFromMenu(canvas, "Fold block"));
    QTRY_VERIFY(canvas.selectedBox()->isGroup());
    QCOMPARE(canvas.selectedBox()->members, std::vector({4, 5}));
    test::clickNode(canvas, 5, true);
    QCOMPARE(canvas.picture().diagram, board.scene().diagram);
  }

  void aLayersHistogramsShowItsClipRange() {
    PrecisionResult result = test::smallResult();
    result.report.nodes[4].rounding = {
        {{-2, 6}, {5, 0, 70, 1}, 24}, {-2, 4}, 0.01, RangeMethod::Mse, {{-1, 1}, {3, 4}}};
    result.report.nodes[4].weights = {.size = 7, .condition_number = 12.5};
    PrecisionBoard board(jobs_);
    present(board, PrecisionScene::ofResult(result));
    const auto& input = childOf<RangeChart>(board);
    QVERIFY(input.isEmpty());
    test::clickNode(childOf<GraphCanvas>(board), 4);
    QCOMPARE(input.bars(),
             std::vector<QRectF>({{-2, 0, 2, 5}, {0, 0, 2, 0}, {2, 0, 2, 70}, {4, 0, 2, 1}}));
    QCOMPARE(input.covered(), Interval({-2, 4}));
    QVERIFY(test::labelsOf(board).join('|').contains(
        "from -2 to 4 (least squared error), clipping 1%"));
    QVERIFY(
        childOf<NodeInspector>(board).toPlainText().simplified().contains("Condition number 12.5"));
  }

  void eachOutputIsDrawnInTheFormThatFitsIt() {
    const auto values = [](const std::vector<float>& list) { return Tensor::from_values(list); };
    Tensor dotted = Tensor::zeros(DType::Float32, {1, 1, 16, 20});
    dotted.values<float>()[21] = 2;
    PrecisionResult result = test::smallResult();
    result.report.worst_samples = {
        {"sample 3",
         0.5,
         {{"scores", values({1, 5, 3}), values({1, 2, 4})},
          {"image", dotted, Tensor::zeros(DType::Float32, dotted.shape())},
          {"boxes", values({1, 2, 3, 4}).reshape({2, 2}), values({1, 2, 3, 9}).reshape({2, 2})}}}};
    PrecisionBoard board(jobs_);
    present(board, PrecisionScene::ofResult(result));
    board.findChild<QDockWidget*>("Outputs dock")->raise();
    const auto& classes = childOf<TopClassChart>(board);
    QVERIFY(classes.isVisible());
    QCOMPARE(classes.classes(), std::vector<int64_t>({1, 2, 0}));
    QCOMPARE(classes.points(TopClassChart::kPlanned).at(1).y(), 4.0);

    auto* output = board.findChild<QComboBox*>("Output on show");
    QTest::keyClick(output, Qt::Key_Down);
    const auto& fp32 = childOf<PictureBox>(*board.findChild<QDockWidget*>("Outputs dock"));
    QVERIFY(fp32.isVisible() && fp32.image().size() == QSize(20, 16));
    QVERIFY(fp32.image().pixelColor(1, 1) == Qt::white &&
            fp32.image().pixelColor(2, 1) == Qt::black);
    QTest::keyClick(output, Qt::Key_Down);
    QCOMPARE(childOf<AgreementChart>(board).points(AgreementChart::kElements),
             std::vector<QPointF>({{1, 1}, {2, 2}, {3, 3}, {4, 9}}));
  }

  void theHeadlineGivesTheVerdictAndTheMachine() {
    PrecisionResult result = test::smallResult();
    PrecisionBoard board(jobs_);
    present(board, PrecisionScene::ofResult(result));
    QString headline = test::labelsOf(childOf<Headline>(board)).join('|');
    for (const char* part : {"Meets criteria", "loss ≤ 2%", "2.10×", "1.5%|loss on 10 held-out",
                             "93%", "<u>Good</u>.", "Assay 0.1.0 on Some CPU, avx2, 3 threads"}) {
      QVERIFY2(headline.contains(part), part);
    }

    result.report.verdict.meets_criteria = false;
    result.report.verdict.held_out_samples = 0;
    present(board, PrecisionScene::ofResult(result));
    headline = test::labelsOf(childOf<Headline>(board)).join('|');
    QVERIFY(headline.contains("Misses criteria") && headline.contains("30 search samples"));
  }

  void anUnsupportedNodeIsMarkedAndExplained() {
    GraphSummary graph = test::smallGraph();
    graph.nodes[5].problem = "Assay lacks this operator";
    graph.unsupported_ops = {"Add"};
    PrecisionBoard board(jobs_);
    present(board, PrecisionScene::ofModel(graph));
    auto& canvas = childOf<GraphCanvas>(board);
    test::clickNode(canvas, 5);
    QCOMPARE(canvas.picture().tagOf(*canvas.picture().selectedBox), "unsupported");
    QVERIFY(childOf<NodeInspector>(board).toPlainText().contains("Assay lacks this operator"));
    QVERIFY(test::labelsOf(childOf<Headline>(board)).join('|').contains("Needs a runtime"));
  }

  void aGrowingFrontRepaintsNeitherGraphNorTable() {
    PrecisionResult result = test::smallResult();
    result.finished = false;
    PrecisionScene document = PrecisionScene::ofResult(result);
    PaintCounter counter;
    PrecisionBoard board(jobs_);
    present(board, document);
    QTest::qWait(50);
    childOf<GraphCanvas>(board).installEventFilter(&counter);
    childOf<QTableView>(childOf<NodeTable>(board)).viewport()->installEventFilter(&counter);
    result.report.front.push_back({0.07, 2.5, 1, {}});
    document.result = std::make_shared<PrecisionResult>(result);
    board.setScene(document);
    QTest::qWait(50);
    QCOMPARE(counter.paints, 0);
  }
};

ASSAY_SUITE_IN(PrecisionBoardTest, QApplication)
#include "precision_board_test.moc"
