#include "gui/figures/graph_folding.h"

#include <random>
#include <set>

#include "gui/figures/graph_repeats.h"
#include "tests/gui/large_graphs.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;

namespace {

GraphSummary chainNamed(const std::vector<std::string>& names) {
  test::GraphWriter writer;
  for (const std::string& name : names) {
    const auto id = static_cast<NodeId>(writer.graph.nodes.size());
    writer.add(fmt::format("Op{}", id), id > 0 ? std::vector{id - 1} : std::vector<NodeId>());
    writer.graph.nodes.back().name = name;
  }
  return writer.graph;
}

QStringList blockLabels(const FoldableGraph& graph) {
  QStringList labels;
  for (int block = 0; block < std::ssize(graph.blocks().all); ++block)
    labels << graph.labelOf(block);
  return labels;
}

std::vector<DiagramBox> repeatsOnShow(const FoldableGraph& graph) {
  std::vector<DiagramBox> repeats = graph.drawn(graph.fitting()).diagram->boxes;
  std::erase_if(repeats, [](const DiagramBox& box) { return box.copies == 1; });
  return repeats;
}

std::vector<int> kernelsInEachCopy(const DiagramBox& box) {
  std::vector<int> counts(box.copies);
  for (const FoldedKernel& kernel : box.kernels) ++counts[kernel.copy];
  return counts;
}

/// The same graph, with its nodes in another order that a file could have.
GraphSummary reordered(const GraphSummary& graph, std::mt19937& random) {
  GraphSummary other = graph;
  std::map<NodeId, NodeId> renamed;
  const auto isPlaced = [&](NodeId id) { return renamed.contains(id); };
  while (renamed.size() < graph.nodes.size()) {
    const NodeSummary& node = graph.nodes[random() % graph.nodes.size()];
    if (isPlaced(node.id) || !std::ranges::all_of(node.predecessors, isPlaced)) continue;
    const auto id = static_cast<NodeId>(renamed.size());
    renamed[node.id] = id;
    other.nodes[id] = node;
    other.nodes[id].id = id;
    for (NodeId& source : other.nodes[id].predecessors) source = renamed[source];
  }
  for (PortSummary& port : other.inputs) port.nodes[0] = renamed[port.nodes[0]];
  other.outputs[0].nodes[0] = renamed[other.outputs[0].nodes[0]];
  return other;
}

std::vector<Repeat> repeatsIn(std::string_view letters, char startingWith = 0) {
  const std::vector<int> tokens(letters.begin(), letters.end());
  return findRepeats(tokens, [&](int a, int /*b*/) { return letters[a] == startingWith; });
}

}  // namespace

class GraphFoldingTest : public QObject {
  Q_OBJECT

 private slots:
  void theRepeatThatSparesMostIsTakenFirst() {
    QCOMPARE(repeatsIn("xababababy"), std::vector<Repeat>({{1, 2, 4}}));
    QCOMPARE(repeatsIn("aaaabaaaab"), std::vector<Repeat>({{0, 5, 2}}));
    QCOMPARE(repeatsIn("abcabcabcccccc"), std::vector<Repeat>({{0, 3, 3}, {9, 1, 5}}));
    QVERIFY(repeatsIn("abcab").empty() && repeatsIn("").empty());
  }

  void theCallerChoosesWhereCopiesStart() {
    QCOMPARE(repeatsIn("abcabcab", 'a'), std::vector<Repeat>({{0, 3, 2}}));
    QCOMPARE(repeatsIn("abcabcab", 'b'), std::vector<Repeat>({{1, 3, 2}}));
  }

  void encoderLayersAreFoundWithNoNamesInAnyOrderOfTheFile() {
    std::mt19937 random(5);
    for (const int layers : {2, 6, 12}) {
      const GraphSummary graph = reordered(test::transformerGraph(layers), random);
      const std::vector<DiagramBox> repeats = repeatsOnShow(FoldableGraph(graph));
      QCOMPARE(repeats.size(), 1U);
      // Equal counts show that the mask is in none, and the last node that each copy is whole.
      QCOMPARE(kernelsInEachCopy(repeats[0]), std::vector(layers, 39));
      QCOMPARE(repeats[0].members.back(), graph.outputs[0].nodes[0]);
      QCOMPARE(repeats[0].macs, 8000.0 * layers);
    }
  }

  void residualBlocksFoldByStageThoughTheFirstOfEachDiffers() {
    const std::vector<DiagramBox> stages = repeatsOnShow(FoldableGraph(test::residualGraph()));
    std::vector<std::vector<int>> counts(stages.size());
    std::ranges::transform(stages, counts.begin(), kernelsInEachCopy);
    QCOMPARE(counts, std::vector<std::vector<int>>(
                         {{4, 3, 3}, {4, 3, 3, 3}, {4, 3, 3, 3, 3, 3}, {4, 3, 3}}));
    QCOMPARE(stages[2].shape, "1×512×14×14");
  }

  void aCopyThatIsFusedUnlikeTheRestIsStillOneOfThem() {
    GraphSummary graph = test::residualGraph();
    const NodeId lastSum = test::nodesWithOp(graph, "Add").back();
    for (const NodeId node : {lastSum, lastSum + 1}) graph.nodes[node].fused_into.reset();
    QCOMPARE(kernelsInEachCopy(repeatsOnShow(FoldableGraph(graph)).back()), std::vector({4, 3, 5}));
  }

  void nameScopesGiveTheTitles() {
    const QStringList labels = blockLabels(FoldableGraph(test::transformerGraph(3, true)));
    for (const char* label : {"3 inputs", "embeddings", "encoder ×3", "layer.2", "attention"}) {
      QVERIFY2(labels.contains(label), label);
    }
    QVERIFY(blockLabels(FoldableGraph(test::transformerGraph(3))).contains("Block 2 of 3"));
  }

  void whereNothingRepeatsScopesAreTheBlocks() {
    const FoldableGraph graph(chainNamed({"m/a/x/1", "m/a/x/2", "m/a/3", "m/b/4", "m/5"}));
    QCOMPARE(blockLabels(graph), QStringList({"a", "x"}));
    QCOMPARE(graph.drawn(graph.folding(graph.flat(), 0)).diagram->boxes[0].members,
             std::vector({0, 1, 2}));
    QCOMPARE(blockLabels(FoldableGraph(chainNamed({"a/1", "a/2", "b", "a/3", "a/4"}))),
             QStringList({"a", "a"}));
  }

  void aLongGraphWithNoRepeatsAndNoScopesStillFoldsToAFewBoxes() {
    const FoldableGraph graph(chainNamed(std::vector<std::string>(500)));
    QVERIFY(graph.isLarge() && graph.drawn(graph.fitting()).diagram->boxes.size() <= 9);
  }

  void aBlockStandsForItsUnsupportedNode() {
    GraphSummary summary = test::transformerGraph(3);
    const NodeId gelu = test::nodesWithOp(summary, "Gelu")[1];
    summary.nodes[gelu].problem = "unknown operator";
    const DiagramBox block = repeatsOnShow(FoldableGraph(summary)).at(0);
    QCOMPARE(block.node, gelu);
    QCOMPARE(block.problem, "unknown operator");
  }

  void aSubgraphIsAScope() {
    GraphSummary graph = chainNamed({"if", "then", "else"});
    for (const NodeId id : {1, 2}) graph.nodes[id].parent = 0;
    graph.nodes[1].predecessors.clear();
    QCOMPARE(blockLabels(FoldableGraph(graph)), QStringList("Inside if"));
  }

  void revealingANodeOpensOnlyTheBlocksAroundIt() {
    const GraphSummary summary = test::transformerGraph(6, true);
    const std::vector<NodeId> softmaxes = test::nodesWithOp(summary, "Softmax");
    const FoldableGraph graph(summary);
    const Folds folds = graph.revealing(graph.fitting(), softmaxes[3]);
    for (const NodeId node : softmaxes) QCOMPARE(graph.hides(folds, node), node != softmaxes[3]);
    QStringList brackets;
    for (const Bracket& bracket : graph.drawn(folds).brackets) {
      brackets << QString::number(bracket.lane) + ' ' + bracket.title;
    }
    QCOMPARE(brackets, QStringList({"0 encoder ×6", "1 layer.3", "2 attention"}));
  }

  void foldingRandomGraphsLosesNoNodeAndNoEdge() {
    std::mt19937 random(3);
    for (int turn = 0; turn < 40; ++turn) {
      GraphSummary summary = chainNamed(std::vector<std::string>(80));
      for (NodeSummary& node : summary.nodes) {
        node.name = std::to_string(random() % 3) + "/node";
        node.op = std::array{"Conv", "Add", "Shape"}[random() % 5 / 2];
        node.macs = node.op == "Conv" ? 1 : 0;
        if (node.id == 0) continue;
        const auto earlier = [&] {
          return node.id - 1 - static_cast<NodeId>(random() % std::min(node.id, 1 + turn));
        };
        node.predecessors = {earlier(), earlier()};
      }
      const FoldableGraph graph(summary);
      Folds folds = graph.flat();
      for (Fold& fold : folds) fold = static_cast<Fold>(random() % 3);
      folds.at(0) = Fold::Folded;
      const auto folded = graph.drawn(folds).diagram;
      size_t kernels = 0;
      for (const DiagramBox& box : folded->boxes)
        kernels += std::max<size_t>(box.members.size(), 1);
      QCOMPARE(kernels, summary.nodes.size());
      std::set<Edge> drawn;
      for (const Route& route : folded->layout.routes) drawn.insert(route.edge);
      for (const NodeSummary& node : summary.nodes) {
        for (const NodeId source : node.predecessors) {
          const Edge edge{*folded->boxOfNode[source], *folded->boxOfNode[node.id]};
          QVERIFY(edge.from == edge.to || drawn.contains(edge));
        }
      }
    }
  }
};

ASSAY_SUITE(GraphFoldingTest)
#include "graph_folding_test.moc"
