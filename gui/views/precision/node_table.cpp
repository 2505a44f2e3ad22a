#include "gui/views/precision/node_table.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLineEdit>
#include <QScopedValueRollback>
#include <QTableView>
#include <QToolButton>
#include <algorithm>
#include <array>

#include "gui/views/board_parts.h"

namespace assay::gui {
namespace {

// In widths of a digit. The names take what is left.
constexpr std::array<int, NodeTableModel::ColumnCount> kNodeColumnChars{0, 0, 9, 10, 8, 9, 7, 13};
constexpr int kRoomyColumnChars = 14;

}  // namespace

NodeTable::NodeTable()
    : Panel("Nodes"),
      model_(new NodeTableModel(this)),
      order_(new NodeTableOrder(this)),
      table_(new QTableView),
      showAbsorbed_(new QToolButton) {
  order_->setSourceModel(model_);
  table_->setModel(order_);
  setUpRowTable(*table_, "Nodes", 7);
  table_->horizontalHeader()->setSectionResizeMode(NodeTableModel::Name, QHeaderView::Stretch);
  body().addWidget(table_, 1);
  table_->setContextMenuPolicy(Qt::CustomContextMenu);
  connect(table_, &QWidget::customContextMenuRequested, this,
          [this](QPoint pixel) { menuRequested(table_->viewport()->mapToGlobal(pixel)); });

  QLineEdit* filter = headingSearch("Filter");
  filter->setToolTip("Keep the nodes that have each word in their name, operator or scheme");
  addTool(filter);
  connect(filter, &QLineEdit::textChanged, this, [this](const QString& words) {
    const QScopedValueRollback following(following_, true);
    order_->setWords(words);
    select(selected_);
  });
  showAbsorbed_->setCheckable(true);
  showAbsorbed_->setToolTip(
      "Also list the nodes that run inside another's kernel, or are worked out when compiling");
  addTool(showAbsorbed_);
  connect(showAbsorbed_, &QToolButton::toggled, this, [this](bool shown) {
    const QScopedValueRollback following(following_, true);
    order_->setAbsorbedShown(shown);
    select(selected_);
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
  showAbsorbed_->setText(QString("%1 fused or folded").arg(absorbed));
  showAbsorbed_->setVisible(absorbed > 0);

  const bool analysed = document.report() != nullptr;
  table_->setColumnHidden(NodeTableModel::Loss, !analysed);
  table_->setColumnHidden(NodeTableModel::Speedup, !analysed);
  const int digit = fontMetrics().horizontalAdvance('0');
  for (int column = 0; column < NodeTableModel::ColumnCount; ++column) {
    table_->setColumnWidth(column, kNodeColumnChars[column] * digit);
  }
  const auto idDigits = static_cast<int>(QString::number(model_->rowCount()).size());
  table_->setColumnWidth(NodeTableModel::Id, (std::max(idDigits, 2) + 2) * digit);
  if (!analysed) {
    for (const int column : {NodeTableModel::Operator, NodeTableModel::SchemeName}) {
      table_->setColumnWidth(column, kRoomyColumnChars * digit);
    }
  }
}

void NodeTable::setNotes(std::map<NodeId, QString> notes) {
  // The graph has the MACs too, so they give way.
  table_->setColumnHidden(NodeTableModel::Macs, !notes.empty());
  table_->setColumnHidden(NodeTableModel::Note, notes.empty());
  const QScopedValueRollback following(following_, true);
  model_->setNotes(std::move(notes));
}

void NodeTable::select(std::optional<NodeId> node) {
  const QScopedValueRollback following(following_, true);
  selected_ = node;
  selectRow(*table_, order_->mapFromSource(model_->index(node.value_or(-1), 0)));
}

}  // namespace assay::gui
