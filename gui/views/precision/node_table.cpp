#include "gui/views/precision/node_table.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QHeaderView>
#include <QScopedValueRollback>
#include <QTableView>
#include <algorithm>

namespace assay::gui {
namespace {

constexpr int kWidestOperatorChars = 13;  // Longer ones are elided, to leave room for names.

}  // namespace

NodeTable::NodeTable()
    : Panel("Nodes"),
      model_(new NodeTableModel(this)),
      order_(new NodeTableOrder(this)),
      table_(new QTableView),
      showFolded_(new QCheckBox) {
  order_->setSourceModel(model_);
  table_->setModel(order_);
  table_->setAccessibleName("Nodes");
  table_->setFrameShape(QFrame::NoFrame);
  table_->setShowGrid(false);
  table_->setWordWrap(false);
  table_->setTextElideMode(Qt::ElideMiddle);
  table_->setAlternatingRowColors(true);
  table_->setTabKeyNavigation(false);
  table_->setIconSize({9, 9});
  table_->setSelectionBehavior(QAbstractItemView::SelectRows);
  table_->setSelectionMode(QAbstractItemView::SingleSelection);
  table_->setSortingEnabled(true);
  table_->sortByColumn(NodeTableModel::Id, Qt::AscendingOrder);
  table_->verticalHeader()->hide();
  table_->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 7);
  table_->horizontalHeader()->setHighlightSections(false);
  table_->horizontalHeader()->setSectionResizeMode(NodeTableModel::Name, QHeaderView::Stretch);
  body().addWidget(table_, 1);

  showFolded_->setToolTip("Constants and shape arithmetic, which are worked out when compiling");
  addTool(showFolded_);
  connect(showFolded_, &QCheckBox::toggled, this, [this](bool shown) {
    const QScopedValueRollback following(following_, true);
    order_->setFoldedShown(shown);
  });
  connect(table_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
          [this](const QItemSelection& selected) {
            if (following_ || selected.isEmpty()) return;
            nodePicked(order_->mapToSource(selected.front().topLeft()).row());
          });
}

void NodeTable::setDocument(const PrecisionDocument& document) {
  model_->setNodes(document.graph, document.report());
  const auto folded =
      document.graph ? std::ranges::count_if(document.graph->nodes, &NodeSummary::folded) : 0;
  showFolded_->setText(QString("Show %1 folded").arg(folded));
  showFolded_->setVisible(folded > 0);

  const int widest = fontMetrics().horizontalAdvance('0') * kWidestOperatorChars;
  for (int column = 0; column < NodeTableModel::ColumnCount; ++column) {
    const bool measured = column == NodeTableModel::Loss || column == NodeTableModel::Speedup;
    table_->setColumnHidden(column, measured && !document.report());
    if (column != NodeTableModel::Name) table_->resizeColumnToContents(column);
  }
  table_->setColumnWidth(NodeTableModel::Operator,
                         std::min(widest, table_->columnWidth(NodeTableModel::Operator)));
}

void NodeTable::select(std::optional<NodeId> node) {
  const QScopedValueRollback following(following_, true);
  const QModelIndex row = order_->mapFromSource(model_->index(node.value_or(-1), 0));
  if (!row.isValid()) {
    table_->clearSelection();
  } else if (!table_->selectionModel()->isRowSelected(row.row())) {
    table_->setCurrentIndex(row);
    table_->scrollTo(row);
  }
}

}  // namespace assay::gui
