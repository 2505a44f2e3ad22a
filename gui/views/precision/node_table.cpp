#include "gui/views/precision/node_table.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QScopedValueRollback>
#include <QTableView>
#include <QToolButton>
#include <algorithm>

namespace assay::gui {
namespace {

constexpr double kOperatorShare = 0.38;  // At most, of the room that it shares with the names.

}  // namespace

NodeTable::NodeTable()
    : Panel("Nodes"),
      model_(new NodeTableModel(this)),
      order_(new NodeTableOrder(this)),
      table_(new QTableView),
      showAbsorbed_(new QToolButton) {
  order_->setSourceModel(model_);
  table_->setModel(order_);
  table_->setAccessibleName("Nodes");
  table_->setFrameShape(QFrame::NoFrame);
  table_->setShowGrid(false);
  table_->setWordWrap(false);
  table_->setTextElideMode(Qt::ElideMiddle);
  table_->setAlternatingRowColors(true);
  table_->setTabKeyNavigation(false);

  table_->setSelectionBehavior(QAbstractItemView::SelectRows);
  table_->setSelectionMode(QAbstractItemView::SingleSelection);
  table_->setSortingEnabled(true);
  table_->sortByColumn(NodeTableModel::Id, Qt::AscendingOrder);
  table_->verticalHeader()->hide();
  table_->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 7);
  table_->horizontalHeader()->setHighlightSections(false);
  table_->horizontalHeader()->setSectionResizeMode(NodeTableModel::Name, QHeaderView::Stretch);
  body().addWidget(table_, 1);

  showAbsorbed_->setCheckable(true);
  showAbsorbed_->setToolTip(
      "Nodes that run inside another's kernel, or are worked out when compiling");
  addTool(showAbsorbed_);
  connect(showAbsorbed_, &QToolButton::toggled, this, [this](bool shown) {
    const QScopedValueRollback following(following_, true);
    order_->setAbsorbedShown(shown);
  });
  connect(table_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
          [this](const QItemSelection& selected) {
            if (following_ || selected.isEmpty()) return;
            nodePicked(order_->mapToSource(selected.front().topLeft()).row());
          });
}

void NodeTable::setDocument(const PrecisionDocument& document) {
  model_->setNodes(document.graph, document.report());
  const auto absorbed =
      document.graph ? std::ranges::count_if(document.graph->nodes, isAbsorbed) : 0;
  showAbsorbed_->setText(QString("Show %1 fused or folded").arg(absorbed));
  showAbsorbed_->setVisible(absorbed > 0);

  int room = width();
  for (int column = 0; column < NodeTableModel::ColumnCount; ++column) {
    const bool measured = column == NodeTableModel::Loss || column == NodeTableModel::Speedup;
    table_->setColumnHidden(column, measured && !document.report());
    if (column == NodeTableModel::Name) continue;
    table_->resizeColumnToContents(column);
    if (column != NodeTableModel::Operator) room -= table_->columnWidth(column);
  }
  const int widest =
      std::max(static_cast<int>(room * kOperatorShare),
               table_->horizontalHeader()->sectionSizeHint(NodeTableModel::Operator));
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
