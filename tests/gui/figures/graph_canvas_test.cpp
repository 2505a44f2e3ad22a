#include "gui/figures/graph_canvas.h"

#include <QApplication>

#include "gui/figures/graph_guides.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;

namespace {

void showChain(GraphCanvas& canvas, int length) {
  GraphSummary graph;
  graph.nodes.resize(length);
  for (NodeId id = 0; id < length; ++id) {
    graph.nodes[id].id = id;
    if (id > 0) graph.nodes[id].predecessors = {id - 1};
  }
  canvas.resize(400, 500);
  canvas.show();
  canvas.setPicture(std::make_shared<GraphDiagram>(graph), {{1, "int8"}});
}

QRectF boxOf(const GraphCanvas& canvas, int box) {
  return canvas.picture().diagram->layout.boxes[box];
}

}  // namespace

class GraphCanvasTest : public QObject {
  Q_OBJECT

 private slots:
  void aLongGraphOpensReadablyAtItsTopAndFitsOnRequest() {
    GraphCanvas canvas;
    showChain(canvas, 200);
    QCOMPARE(canvas.zoom(), 1.0);
    QVERIFY(canvas.visibleArea().contains(boxOf(canvas, 0)));
    canvas.fitToWindow();
    QVERIFY(canvas.visibleArea().contains(canvas.picture().diagram->layout.bounds));
  }

  void theWheelZoomsAboutThePointer() {
    GraphCanvas canvas;
    showChain(canvas, 200);
    const QPointF pointer(130, 320);
    const QPointF under = canvas.toWidget().inverted().map(pointer);
    QWheelEvent wheel(pointer, pointer, {}, {0, 240}, {}, {}, Qt::NoScrollPhase, false);
    QApplication::sendEvent(&canvas, &wheel);
    QVERIFY(canvas.zoom() > 1.4);
    QCOMPARE(canvas.toWidget().map(under), pointer);
  }

  void aDragPansAndClicksNothing() {
    GraphCanvas canvas;
    showChain(canvas, 200);
    int clicks = 0;
    connect(&canvas, &GraphCanvas::nodeClicked, this, [&] { ++clicks; });
    const QRectF before = canvas.visibleArea();
    QTest::mousePress(&canvas, Qt::LeftButton, {}, {200, 400});
    QTest::mouseMove(&canvas, {170, 100});
    QTest::mouseRelease(&canvas, Qt::LeftButton, {}, {170, 100});
    QCOMPARE(canvas.visibleArea(), before.translated(30, 300));
    QCOMPARE(clicks, 0);
  }

  void aPannedViewLooksLikeOneDrawnAfresh() {
    GraphCanvas canvas;
    showChain(canvas, 200);
    canvas.grab();
    for (const Qt::Key key : {Qt::Key_Down, Qt::Key_Right, Qt::Key_PageDown, Qt::Key_Up}) {
      QTest::keyClick(&canvas, key, Qt::ShiftModifier);
      canvas.grab();
    }
    const QImage panned = canvas.grab().toImage();
    canvas.pictureChanged();
    QCOMPARE(canvas.grab().toImage(), panned);
  }

  void aTaggedNodeIsPaintedInItsColourAtEveryZoom() {
    GraphCanvas canvas;
    showChain(canvas, 40);
    const Theme theme(canvas.palette());
    const auto colorOf = [&](int box) {
      const QPoint middle = canvas.toWidget().map(boxOf(canvas, box).center()).toPoint();
      return canvas.grab().toImage().pixelColor(middle).name();
    };
    QCOMPARE(colorOf(1), theme.tint(theme.style("int8").color).name());
    QVERIFY(colorOf(2) != colorOf(1));
    canvas.fitToWindow();
    QCOMPARE(colorOf(1), theme.style("int8").color.name());
  }

  void theArrowKeysFollowEdgesAndCrossLayers() {
    GraphSummary graph;
    graph.nodes.resize(4);
    for (NodeId id = 0; id < 4; ++id) graph.nodes[id].id = id;
    graph.nodes[1].predecessors = graph.nodes[2].predecessors = {0};
    graph.nodes[3].predecessors = {1, 2};
    graph.outputs = {{"y", "", {3}}};
    GraphCanvas canvas;
    canvas.setPicture(std::make_shared<GraphDiagram>(graph), {});
    connect(&canvas, &GraphCanvas::nodeClicked, &canvas, &GraphCanvas::select);
    const auto after = [&](Qt::Key key) {
      QTest::keyClick(&canvas, key);
      return canvas.selectedBox()->node.value_or(-1);
    };
    const NodeId left = boxOf(canvas, 1).x() < boxOf(canvas, 2).x() ? 1 : 2;
    canvas.select(left);
    QCOMPARE(after(Qt::Key_Left), left);
    QCOMPARE(after(Qt::Key_Right), 3 - left);
    QCOMPARE(after(Qt::Key_Up), 0);
    after(Qt::Key_Down);
    QCOMPARE(after(Qt::Key_Down), 3);
    QCOMPARE(after(Qt::Key_Down), -1);
    QCOMPARE(after(Qt::Key_Up), 3);
  }

  void aClickInTheOverviewGoesThere() {
    GraphCanvas canvas;
    showChain(canvas, 200);
    GraphOverview overview(canvas);
    overview.resize(overview.width(), 500);
    QTest::mouseClick(&overview, Qt::LeftButton);
    QVERIFY(canvas.visibleArea().contains(boxOf(canvas, 100)));
  }
};

ASSAY_SUITE_IN(GraphCanvasTest, QApplication)
#include "graph_canvas_test.moc"
