#include "gui/models/node_table_model.h"

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QTextDocumentFragment>

#include "tests/gui/small_result.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;

namespace {

void fill(NodeTableModel& model) {
  const PrecisionResult result = test::smallResult();
  model.setNodes(std::make_shared<GraphSummary>(result.graph),
                 std::make_shared<PrecisionReport>(result.report));
}

QString idsOf(const QAbstractItemModel& model) {
  QString ids;
  for (int row = 0; row < model.rowCount(); ++row) ids += model.index(row, 0).data().toString();
  return ids;
}

}  // namespace

class NodeTableModelTest : public QObject {
  Q_OBJECT

 private slots:
  void aRowShowsItsNodesRecommendation() {
    NodeTableModel model;
    const QAbstractItemModelTester tester(&model);
    fill(model);
    model.setNotes({{4, "pinned"}});
    QStringList cells;
    for (int column = 0; column < model.columnCount(); ++column) {
      cells << model.index(4, column).data().toString();
    }
    QCOMPARE(cells, QStringList({"4", "<b>x</b> %1 &amp;", "Conv", "", "int8", "", "1.25%", "",
                                 "88.2%", "1.25%", "2.50×", "120 k", "pinned"}));
    QCOMPARE(model.index(1, NodeTableModel::SchemeName).data(), "fused");
    QCOMPARE(model.index(5, NodeTableModel::SchemeName).data(), "");
    model.setNodes(nullptr, nullptr);
    QCOMPARE(model.rowCount(), 0);
  }

  void aRatioOfBytesIsNotCalledASpeedUp() {
    const PrecisionResult result = test::foreignResult();
    NodeTableModel model;
    model.setNodes(std::make_shared<GraphSummary>(result.graph),
                   std::make_shared<PrecisionReport>(result.report), false, true);
    QCOMPARE(model.headerData(NodeTableModel::Speedup, Qt::Horizontal, Qt::DisplayRole), "Smaller");
    QCOMPARE(model.headerData(NodeTableModel::CostShare, Qt::Horizontal, Qt::DisplayRole), "Work");
  }

  void aRowShowsWhatTheRuntimeRanWithNoiseAndEstimates() {
    const PrecisionResult result = test::foreignResult();
    NodeTableModel model;
    model.setNodes(std::make_shared<GraphSummary>(result.graph),
                   std::make_shared<PrecisionReport>(result.report));
    QCOMPARE(model.index(1, NodeTableModel::RunsAs).data(), "fused into \"stem\"");
    QCOMPARE(model.index(4, NodeTableModel::Loss).data(), "≈1.25%");
    QCOMPARE(model.index(4, NodeTableModel::Speedup).data(), "2.50× ± 0.05");
    QCOMPARE(model.index(0, NodeTableModel::Speedup).data(), "1.00×");
  }

  void aToolTipShowsMarkupAsText() {
    NodeTableModel model;
    fill(model);
    const QString tip = model.index(4, NodeTableModel::Name).data(Qt::ToolTipRole).toString();
    QVERIFY(Qt::mightBeRichText(tip));
    QCOMPARE(QTextDocumentFragment::fromHtml(tip).toPlainText(), "<b>x</b> %1 &amp;");
  }

  void numbersSortByValueWithEmptyCellsLast() {
    NodeTableModel model;
    NodeTableOrder order;
    order.setSourceModel(&model);
    const QAbstractItemModelTester tester(&order);
    fill(model);
    order.sort(NodeTableModel::Macs, Qt::AscendingOrder);
    QCOMPARE(idsOf(order), "045");
    order.sort(NodeTableModel::Macs, Qt::DescendingOrder);
    QCOMPARE(idsOf(order), "405");
    order.setAbsorbedShown(true);
    order.sort(NodeTableModel::Id);
    QCOMPARE(idsOf(order), "012345");
  }
};

ASSAY_SUITE_IN(NodeTableModelTest, QApplication)
#include "node_table_model_test.moc"
