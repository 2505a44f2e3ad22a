#include "gui/figures/graph_diagram.h"

#include "tests/gui/small_result.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;

namespace {

QStringList edgeNames(const GraphDiagram& diagram) {
  QStringList names;
  for (const Route& route : diagram.layout.routes) {
    names << diagram.boxes[route.edge.from].name + '>' + diagram.boxes[route.edge.to].name;
  }
  names.sort();
  return names;
}

}  // namespace

class GraphDiagramTest : public QObject {
  Q_OBJECT

 private slots:
  void fusedNodesJoinTheirHostAndFoldedOnesAreHidden() {
    GraphSummary graph = test::smallGraph();
    graph.nodes[4].name = "conv";
    const GraphDiagram diagram(graph);
    QCOMPARE(diagram.boxes.size(), 5U);
    QCOMPARE(diagram.boxOfNode[2], diagram.boxOfNode[0]);
    QCOMPARE(diagram.boxes[*diagram.boxOfNode[0]].fused,
             QStringList({"BatchNormalization", "Relu"}));
    QVERIFY(!diagram.boxOfNode[3]);
    QCOMPARE(edgeNames(diagram),
             QStringList({"conv>sum", "image>stem", "stem>conv", "stem>sum", "sum>scores"}));
  }

  void operatorsFusedIntoALaterNodeKeepTheirOrder() {
    GraphSummary graph = test::smallGraph();
    graph.nodes[1].fused_into = 2;
    graph.nodes[2].fused_into.reset();
    const GraphDiagram diagram(graph);
    const DiagramBox& box = diagram.boxes[*diagram.boxOfNode[1]];
    QCOMPARE(box.node, 2);
    QCOMPARE(QStringList(box.title) + box.fused, QStringList({"BatchNormalization", "Relu"}));
  }

  void aSubgraphLeadsToItsOwner() {
    GraphSummary graph = test::smallGraph();
    graph.nodes[4].name = "inner";
    graph.nodes[4].parent = 5;
    graph.nodes[5].op = "If";
    graph.nodes[5].predecessors = {2};
    const GraphDiagram diagram(graph);
    QCOMPARE(diagram.boxes[*diagram.boxOfNode[4]].owner, "If");
    QVERIFY(edgeNames(diagram).contains("inner>sum"));
  }

  void anUnsupportedNodeIsNeverHidden() {
    GraphSummary graph = test::smallGraph();
    graph.nodes[3].problem = "unknown operator";
    QVERIFY(GraphDiagram(graph).boxOfNode[3]);
  }

  void nodesFusedIntoEachOtherAreBothDrawn() {
    GraphSummary graph = test::smallGraph();
    graph.nodes[0].fused_into = 1;
    const GraphDiagram diagram(graph);
    QVERIFY(diagram.boxOfNode[0] && diagram.boxOfNode[1]);
  }
};

ASSAY_SUITE(GraphDiagramTest)
#include "graph_diagram_test.moc"
