#include "gui/figures/graph_layout.h"

#include <random>
#include <set>

#include "tests/support/suite.h"

using namespace assay::gui;

namespace {

constexpr QSizeF kTestBox(100, 40);

/// Each box reads up to three of the `reach` boxes before it.
std::vector<Edge> randomDag(int boxes, int reach, std::mt19937& random) {
  std::set<Edge> edges;
  for (int box = 1; box < boxes; ++box) {
    for (auto reads = random() % 4; reads > 0; --reads) {
      edges.insert({box - 1 - static_cast<int>(random() % std::min(box, reach)), box});
    }
  }
  return {edges.begin(), edges.end()};
}

bool anyOverlap(std::vector<QRectF> boxes) {
  std::ranges::sort(boxes, {}, &QRectF::top);
  for (size_t i = 0; i < boxes.size(); ++i) {
    for (size_t j = i + 1; j < boxes.size() && boxes[j].top() < boxes[i].bottom(); ++j) {
      if (boxes[i].intersects(boxes[j])) return true;
    }
  }
  return false;
}

bool runsThroughABox(const Route& route, const std::vector<QRectF>& boxes) {
  for (size_t i = 1; i < route.points.size(); ++i) {
    const QRectF stretch =
        QRectF(route.points[i - 1], route.points[i]).normalized().adjusted(-1, 0, 1, 0);
    if (std::ranges::any_of(boxes, [&](const QRectF& box) { return box.intersects(stretch); })) {
      return true;
    }
  }
  return false;
}

}  // namespace

class GraphLayoutTest : public QObject {
  Q_OBJECT

 private slots:
  void randomGraphsHaveNoOverlapsAndNoEdgeThroughABox() {
    std::mt19937 random(7);
    for (int trial = 0; trial < 100; ++trial) {
      const int boxes = 1 + static_cast<int>(random() % 80);
      const std::vector<Edge> edges = randomDag(boxes, 1 + trial % 25, random);
      const GraphLayout layout = layOutGraph(boxes, edges, kTestBox);
      QCOMPARE(std::ssize(layout.boxes), boxes);
      QCOMPARE(layout.routes.size(), edges.size());
      QVERIFY(!anyOverlap(layout.boxes));
      for (const Route& route : layout.routes) {
        const QRectF& from = layout.boxes[route.edge.from];
        const QRectF& to = layout.boxes[route.edge.to];
        QVERIFY(from.bottom() < to.top());
        QVERIFY(from.contains(route.points.front()) && to.contains(route.points.back()));
        QVERIFY(!runsThroughABox(route, layout.boxes));
      }
    }
  }

  void aResidualChainOfTenThousandBoxesIsOneStraightColumn() {
    constexpr int kBoxes = 10000;
    std::vector<Edge> edges;
    for (int box = 1; box < kBoxes; ++box) {
      edges.push_back({box - 1, box});
      if (box % 4 == 0) edges.push_back({box - 4, box});
      if (box % 50 == 0) edges.push_back({0, box});  // Like an attention mask.
    }
    const GraphLayout layout = layOutGraph(kBoxes, edges, kTestBox);
    QVERIFY(!anyOverlap(layout.boxes));
    for (const QRectF& box : layout.boxes) QCOMPARE(box.left(), layout.boxes[0].left());
    QVERIFY(layout.bounds.width() < 2 * kTestBox.width());
  }

  void branchesGivenInAnAwkwardOrderDoNotCross() {
    const std::vector<Edge> edges{{0, 1}, {0, 2}, {1, 4}, {2, 3}, {3, 5}, {4, 5}};
    const std::vector<QRectF> boxes = layOutGraph(6, edges, kTestBox).boxes;
    QCOMPARE(boxes[1].left(), boxes[4].left());
    QCOMPARE(boxes[2].left(), boxes[3].left());
  }

  void aSideChainLiesJustAboveItsReader() {
    const std::vector<Edge> edges{{0, 1}, {1, 2}, {2, 3}, {3, 4}, {5, 6}, {6, 4}};
    const std::vector<QRectF> boxes = layOutGraph(7, edges, kTestBox).boxes;
    QCOMPARE(boxes[5].top(), boxes[2].top());
    QCOMPARE(boxes[6].top(), boxes[3].top());
  }

  void aCycleLosesOneEdgeAndNoBox() {
    const std::vector<Edge> edges{{0, 1}, {1, 2}, {2, 0}, {2, 3}};
    const GraphLayout layout = layOutGraph(4, edges, kTestBox);
    QCOMPARE(layout.routes.size(), 3U);
    QCOMPARE(layout.boxes.size(), 4U);
    QVERIFY(!anyOverlap(layout.boxes));
  }

  void anEmptyGraphHasAnEmptyLayout() { QVERIFY(layOutGraph(0, {}, kTestBox).boxes.empty()); }
};

ASSAY_SUITE(GraphLayoutTest)
#include "graph_layout_test.moc"
