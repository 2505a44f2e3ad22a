#include "gui/views/precision/plan_graph.h"

#include <QComboBox>
#include <QLineEdit>

#include "gui/figures/graph_guides.h"
#include "tests/gui/large_graphs.h"
#include "tests/gui/widget_probes.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;

namespace {

PrecisionRecommendation choiceFor(Scheme scheme, double int8Loss = 0.01) {
  PrecisionRecommendation choice;
  choice.scheme = scheme;
  choice.candidates.resize(2);
  choice.candidates[1].scheme = Scheme::Int8;
  choice.candidates[1].accuracy_loss = int8Loss;
  return choice;
}

/// Every layer has a choice, and those in `quantised` have taken int8.
PrecisionResult resultWith(const GraphSummary& graph, const std::set<NodeId>& quantised) {
  PrecisionResult result;
  result.graph = graph;
  result.finished = true;
  for (const NodeSummary& node : graph.nodes) {
    if (node.is_layer()) result.report.nodes[node.id] = choiceFor(Scheme::Fp32);
  }
  for (const NodeId node : quantised) {
    result.report.nodes[node] = choiceFor(Scheme::Int8);
    result.report.chosen.schemes[node] = Scheme::Int8;
  }
  return result;
}

/// Five layers in a row, of which all but the fourth are in int8.
PrecisionResult twoRegions() {
  test::GraphWriter writer;
  const NodeId last = writer.chain(writer.input("x", "Conv"), {"Conv", "Gemm", "Conv", "MatMul"});
  return resultWith(writer.endingAt(last), {0, 1, 2, 4});
}

}  // namespace

/// The panel at the size that it has in a window of 1366×768.
struct GraphReader {
  explicit GraphReader(const PrecisionScene& scene) {
    panel.resize(470, 660);
    panel.show();
    QObject::connect(&panel, &GraphPanel::nodePicked, &panel, &GraphPanel::select);
    panel.setScene(scene);
    settle();
  }

  void settle() const {
    QTest::qWait(1);
    QVERIFY(QTest::qWaitFor([this] { return jobs.idle(); }));
    QApplication::processEvents();
  }

  GraphCanvas& canvas() const { return panel.canvas(); }
  const GraphPicture& picture() const { return canvas().picture(); }
  int boxOf(NodeId node) const { return *picture().diagram->boxOfNode[node]; }
  const DiagramBox& drawn(NodeId node) const { return picture().diagram->boxes[boxOf(node)]; }
  QRectF rectOf(NodeId node) const {
    return canvas().toWidget().mapRect(picture().diagram->layout.boxes[boxOf(node)]);
  }
  bool sees(NodeId node) const {
    return !drawn(node).isGroup() && QRectF(canvas().rect()).contains(rectOf(node));
  }
  QColor pixelAt(QPointF place) const {
    return canvas().grab().toImage().pixelColor(place.toPoint()).rgb();
  }
  QString labels() const { return test::labelsOf(panel).join('|'); }
  QComboBox& colouring() const { return *panel.findChild<QComboBox*>("Colour by"); }
  Theme theme() const { return Theme(panel.palette()); }

  JobRunner jobs;
  PlanGraph panel{jobs};
};

class PlanGraphTest : public QObject {
  Q_OBJECT

  GraphSummary encoder_ = test::transformerGraph(6, true);
  std::vector<NodeId> products_ = test::nodesWithOp(encoder_, "MatMul");

 private slots:
  void largeGraphsOpenWholeAtAZoomThatCanBeRead() {
    for (const GraphSummary& graph : {encoder_, test::transformerGraph(6), test::residualGraph()}) {
      GraphReader reader(PrecisionScene::ofResult(resultWith(graph, {})));
      QVERIFY(reader.canvas().zoom() >= 0.85);
      QVERIFY(reader.canvas().visibleArea().contains(reader.picture().diagram->layout.bounds));
    }
  }

  void theStripShowsEachLayersScheme() {
    const GraphReader reader(
        PrecisionScene::ofResult(resultWith(encoder_, {products_[8 * 4 + 7]})));
    const QRectF box = reader.rectOf(products_[0]);
    const auto colourAt = [&](double copy) {
      return reader.pixelAt({box.left() + 10 + copy / 6 * (box.width() - 16), box.bottom() - 10});
    };
    QCOMPARE(colourAt(4.86), reader.theme().style("int8").color);
    QCOMPARE(colourAt(3.86), reader.theme().style("fp32").color);
    QCOMPARE(reader.picture().stripOf(reader.boxOf(products_[0]), reader.theme()).size(), 48U);
  }

  void aDoubleClickOpensABlockAndAnotherOnItsBracketFoldsIt() {
    const GraphReader reader(PrecisionScene::ofModel(encoder_));
    test::clickNode(reader.canvas(), products_[0]);
    reader.settle();
    QCOMPARE(reader.drawn(products_[0]).copies, 6);
    test::clickNode(reader.canvas(), products_[0], true);
    reader.settle();
    QCOMPARE(reader.drawn(products_[8]).title, "layer.1");
    auto& gutter = test::childOf<GraphGutter>(reader.panel);
    QTest::mouseDClick(&gutter, Qt::LeftButton, {},
                       gutter.rectOf(gutter.brackets().at(0)).center().toPoint());
    reader.settle();
    QCOMPARE(reader.drawn(products_[8]).copies, 6);
    QVERIFY(gutter.isHidden());
  }

  void aBlockThatOpensAtTheFootOfTheViewScrollsIntoIt() {
    const GraphSummary graph = test::residualGraph();
    const GraphReader reader(PrecisionScene::ofModel(graph));
    const NodeId head = test::nodesWithOp(graph, "Gemm")[0];
    QTest::mouseDClick(&reader.canvas(), Qt::LeftButton, {},
                       reader.rectOf(head).center().toPoint());
    reader.settle();
    QVERIFY(reader.sees(head));
  }

  void selectingOrFindingAHiddenNodeShowsItAndFoldsTheLastAway() {
    GraphReader reader(PrecisionScene::ofModel(encoder_));
    reader.panel.select(products_[44]);
    reader.settle();
    QVERIFY(reader.sees(products_[44]));
    QCOMPARE(reader.canvas().selectedBox()->node, products_[44]);
    QTest::keyClicks(reader.panel.findChild<QLineEdit*>("Find"), "layer.2 softmax");
    reader.settle();
    QVERIFY(reader.sees(test::nodesWithOp(encoder_, "Softmax")[2]));
    QCOMPARE(reader.drawn(products_[44]).title, "layer.5");
  }

  void theSelectionThatComesWithAResultOpensNothing() {
    GraphReader reader(PrecisionScene::ofModel(encoder_));
    reader.panel.setScene(PrecisionScene::ofResult(resultWith(encoder_, {})));
    reader.panel.select(products_[0]);
    reader.settle();
    QCOMPARE(reader.canvas().selectedBox()->copies, 6);
  }

  void nodesTakeTheirColoursAsTheyArriveAndTheViewHoldsStill() {
    const GraphSummary graph = test::residualGraph();
    const std::vector<NodeId> convs = test::nodesWithOp(graph, "Conv");
    const std::vector<NodeId> sums = test::nodesWithOp(graph, "Add");
    const PrecisionScene model = PrecisionScene::ofModel(graph);
    GraphReader reader(model);
    reader.panel.select(convs[6]);
    reader.settle();
    reader.canvas().zoomIn();
    const auto diagram = reader.picture().diagram;
    const QRectF place = reader.rectOf(convs[6]);

    PrecisionResult growing;
    for (const auto& [node, loss] : {std::pair(convs[5], 0.01), {sums[0], 0}, {convs[6], 0.04}}) {
      growing.report.nodes[node] = choiceFor(Scheme::Fp32, loss);
      reader.panel.setScene(model.withResult(growing, {}));
    }
    QVERIFY(reader.jobs.idle() && reader.picture().diagram == diagram);
    QCOMPARE(reader.rectOf(convs[6]), place);
    const auto badge = [&](NodeId node) {
      return reader.picture().badgeOf(reader.boxOf(node), reader.theme());
    };
    QCOMPARE(badge(convs[5]).color, Theme::heat(0.25));
    QCOMPARE(badge(convs[6]).text, "4%");
    QVERIFY(badge(convs[7]).text.isEmpty());

    // The finished plan gives each Add a box of its own, and so a new layout.
    reader.panel.setScene(model.withResult(resultWith(graph, {sums.begin(), sums.end()}), {}));
    reader.settle();
    QCOMPARE(reader.drawn(sums[1]).title, "Add");
    QCOMPARE(reader.drawn(sums[0]).title, "Block 1 of 3");
    QCOMPARE(reader.drawn(sums[9]).copies, 6);
    QCOMPARE(reader.canvas().selectedBox()->node, convs[6]);
    QCOMPARE(reader.rectOf(convs[6]).size(), place.size());
  }

  void integerRegionsAreShadedThoughNothingWasProfiled() {
    const GraphReader reader(PrecisionScene::ofResult(twoRegions()));
    const auto shadeBelow = [&](NodeId node) {
      return reader.pixelAt(reader.rectOf(node).bottomLeft() + QPointF(40, 11));
    };
    const Theme theme = reader.theme();
    QCOMPARE(shadeBelow(0).name(), regionShade(theme, theme.style("int8").color).name());
    QCOMPARE(shadeBelow(2).name(), theme.background.name());
    QVERIFY(reader.labels().contains("2 integer regions") && !reader.labels().contains("⇄"));
    QCOMPARE(reader.colouring().findText("Profile"), -1);
  }

  void theProfileGivesEachKernelsShareAndEachConversionsCost() {
    PrecisionResult result = twoRegions();
    result.report.nodes[0].profiled_ms = 1;
    result.report.nodes[3].profiled_ms = 6;
    result.report.conversions = {{"<b>Dequantize", {2}, 2}, {"Reorder", {}, 0.5}, {"Q", {99}, 0.5}};
    GraphReader reader(PrecisionScene::ofResult(result));
    QVERIFY(reader.picture().describe(reader.boxOf(2)).contains("⇄ <b>Dequantize: 2 ms"));
    QVERIFY(reader.labels().contains("3 conversions: 3 ms, 30.0% of the run (2 at no known node)"));
    reader.colouring().setCurrentText("Profile");
    QCOMPARE(reader.picture().badgeOf(reader.boxOf(3), reader.theme()).text, "60.0%");
    QVERIFY(reader.picture().badgeOf(reader.boxOf(1), reader.theme()).text.isEmpty());

    // Another plan has no profile.
    reader.panel.showPlan(PlanPoint());
    QCOMPARE(reader.colouring().currentText(), "Scheme");
    QVERIFY(reader.picture().marks.conversions.empty());
  }

  void aFoldedBlockHasTheSumOfItsKernelsShares() {
    PrecisionResult result = resultWith(encoder_, {});
    result.report.nodes[0].profiled_ms = 52;
    for (const NodeId node : products_) result.report.nodes[node].profiled_ms = 1;
    const GraphReader reader(PrecisionScene::ofResult(result));
    reader.colouring().setCurrentText("Profile");
    QCOMPARE(reader.picture().badgeOf(reader.boxOf(products_[0]), reader.theme()).text, "48.0%");
  }

  void aComparisonFadesWhatIsTheSameAndShowsBothSchemesInAStrip() {
    GraphReader reader(
        PrecisionScene::ofResult(resultWith(encoder_, {products_[0], products_[9]})));
    PlanPoint other;
    // Only the other runtime can quantise a Softmax.
    const NodeId softmax = test::nodesWithOp(encoder_, "Softmax")[5];
    other.schemes = {{products_[0], Scheme::Int8}, {softmax, Scheme::Int8}};
    reader.panel.compareWith(ComparedPlan{"another", other, false});
    const int block = reader.boxOf(softmax);
    const Theme theme = reader.theme();
    QCOMPARE(reader.picture().noteOf(block, theme).text, "2 differ");
    QVERIFY(!reader.picture().recedes(block) && reader.picture().recedes(reader.boxOf(0)));
    std::vector<StripSlice> slices = reader.picture().stripOf(block, theme);
    std::erase_if(slices, [](const StripSlice& slice) { return !slice.otherColor.isValid(); });
    QCOMPARE(slices.size(), 2U);
    QCOMPARE(slices[0].copy, 1);
    QCOMPARE(slices[0].color, theme.style("int8").color);
    QCOMPARE(slices[0].otherColor, theme.style("fp32").color);
    QCOMPARE(slices[1].otherColor, theme.style("int8").color);
    reader.panel.compareWith(std::nullopt);
    QVERIFY(!reader.picture().recedes(reader.boxOf(0)));
  }
};

ASSAY_SUITE_IN(PlanGraphTest, QApplication)
#include "plan_graph_test.moc"
