#include "gui/figures/graph_diagram.h"

#include <random>

#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;

namespace {

GraphSummary chainNamed(const std::vector<std::string>& names) {
  GraphSummary graph;
  graph.nodes.resize(names.size());
  for (NodeId id = 0; id < std::ssize(names); ++id) {
    graph.nodes[id].id = id;
    graph.nodes[id].name = names[id];
    graph.nodes[id].macs = 10 * id;
    if (id > 0) graph.nodes[id].predecessors = {id - 1};
  }
  return graph;
}

QString boxNames(const GraphDiagram& diagram) {
  QStringList names;
  for (const DiagramBox& box : diagram.boxes) names << box.name;
  return names.join(' ');
}

}  // namespace

class GraphFoldingTest : public QObject {
  Q_OBJECT

 private slots:
  void theOutermostFoldedScopeMakesOneBox() {
    const GraphDiagram whole(chainNamed({"m/a/x/1", "m/a/x/2", "m/a/3", "m/b/4", "m/5"}));
    QCOMPARE(foldableScopes(whole), Scopes({"m/a", "m/a/x"}));
    QCOMPARE(boxNames(foldScopes(whole, {"m/a/x"})), "m/a/x m/a/3 m/b/4 m/5");
    const GraphDiagram folded = foldScopes(whole, foldableScopes(whole));
    QCOMPARE(boxNames(folded), "m/a m/b/4 m/5");
    QCOMPARE(folded.boxes[0].members, std::vector({0, 1, 2}));
    QCOMPARE(folded.boxes[0].macs, 30);
    QCOMPARE(folded.boxes[0].node, 2);
  }

  void aScopeThatIsEnteredTwiceTakesTwoBoxes() {
    const GraphDiagram whole(chainNamed({"a/1", "a/2", "b", "a/3", "a/4"}));
    QCOMPARE(boxNames(foldScopes(whole, {"a"})), "a b a");
  }

  void anUnsupportedNodeStaysInSight() {
    GraphSummary graph = chainNamed({"a/1", "a/2", "a/3"});
    graph.nodes[2].problem = "unknown operator";
    QCOMPARE(boxNames(foldScopes(GraphDiagram(graph), {"a"})), "a a/3");
  }

  void aSubgraphIsAScope() {
    GraphSummary graph = chainNamed({"if", "then", "else"});
    for (const NodeId id : {1, 2}) graph.nodes[id].parent = 0;
    graph.nodes[1].predecessors.clear();
    const GraphDiagram whole(graph);
    QCOMPARE(boxNames(foldScopes(whole, foldableScopes(whole))), "if Inside if");
  }

  void foldingRandomGraphsLosesNoEdge() {
    std::mt19937 random(3);
    for (int turn = 0; turn < 30; ++turn) {
      GraphSummary graph = chainNamed(std::vector<std::string>(40));
      for (NodeSummary& node : graph.nodes) {
        node.name = std::to_string(random() % 3) + "/node";
        if (node.id == 0) continue;
        const auto earlier = [&] { return static_cast<NodeId>(random() % node.id); };
        node.predecessors = {earlier(), earlier()};
      }
      const GraphDiagram folded = foldScopes(GraphDiagram(graph), {"0", "1"});
      QVERIFY(folded.boxes.size() < graph.nodes.size());
      std::set<Edge> drawn;
      for (const Route& route : folded.layout.routes) drawn.insert(route.edge);
      for (const NodeSummary& node : graph.nodes) {
        for (const NodeId source : node.predecessors) {
          const Edge edge{*folded.boxOfNode[source], *folded.boxOfNode[node.id]};
          QVERIFY(edge.from == edge.to || drawn.contains(edge));
        }
      }
    }
  }
};

ASSAY_SUITE(GraphFoldingTest)
#include "graph_folding_test.moc"
