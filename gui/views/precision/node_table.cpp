#include "gui/views/precision/node_table.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLineEdit>
#include <QMenu>
#include <QStyledItemDelegate>
#include <algorithm>
#include <array>
#include <numeric>

#include "gui/views/board_parts.h"

namespace assay::gui {
namespace {

// In widths of a digit. The names take what is left.
constexpr std::array<int, NodeTableModel::ColumnCount> kNodeColumnChars{5,  15, 17, 24, 10, 13, 11,
                                                                        15, 7,  9,  13, 7,  16};
constexpr int kRoomyColumnChars = 14;

/// The end of a scoped name tells it from its neighbours', and the start of a kernel's does.
class NameDelegate : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;

 protected:
  void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
    QStyledItemDelegate::initStyleOption(option, index);
    if (index.column() == NodeTableModel::RunsAs || index.column() == NodeTableModel::Operator) {
      option->textElideMode = Qt::ElideRight;
    } else if (option->text.contains('/') || index.column() == NodeTableModel::Weights) {
      option->textElideMode = Qt::ElideLeft;
    }
  }
};

}  // namespace

NodeTable::NodeTable() : Panel("Nodes") {
  table_->horizontalHeader()->setSectionResizeMode(NodeTableModel::Name, QHeaderView::Stretch);
  for (const int column : {NodeTableModel::Name, NodeTableModel::Operator, NodeTableModel::Weights,
                           NodeTableModel::RunsAs}) {
    table_->setItemDelegateForColumn(column, new NameDelegate(this));
  }
  body().addWidget(table_, 1);
  table_->setContextMenuPolicy(Qt::CustomContextMenu);
  connect(table_, &QWidget::customContextMenuRequested, this,
          [this](QPoint pixel) { menuRequested(table_->viewport()->mapToGlobal(pixel)); });

  QLineEdit* filter = headingSearch("Filter");
  filter->setToolTip("Keep the nodes that have each word in any column, as in “depthwise int8”");
  addTool(filter);
  connect(filter, &QLineEdit::textChanged, this, [this](const QString& words) {
    const QSignalBlocker quiet(table_);
    order_->setWords(words);
    select(selected_);
  });
  auto* columns = new QMenu(this);
  connect(columns, &QMenu::aboutToShow, this, [this, columns] { listColumns(*columns); });
  addMenuTool("Columns", "Choose the table's columns", columns);
  showAbsorbed_->setCheckable(true);
  showAbsorbed_->setToolTip(
      "Also list the nodes that run inside another's kernel, or are worked out when compiling");
  addTool(showAbsorbed_);
  connect(showAbsorbed_, &QToolButton::toggled, this, [this](bool shown) {
    const QSignalBlocker quiet(table_);
    order_->setAbsorbedShown(shown);
    select(selected_);
  });
  connect(table_, &RowTable::rowPicked, this, &NodeTable::nodePicked);
}

void NodeTable::setScene(const PrecisionScene& scene) {
  const bool growing = scene.result && !scene.result->finished;
  model_->setNodes(scene.graph,
                   growing
                       ? std::shared_ptr<const PrecisionReport>(scene.result, &scene.result->report)
                       : scene.report(),
                   growing, scene.isSized());
  // A result is first ranked by sensitivity, and then stays as the user sorts it.
  if (measured_ != (scene.result != nullptr)) {
    measured_ = !measured_;
    table_->sortByColumn(measured_ ? NodeTableModel::Sensitivity : NodeTableModel::Id,
                         measured_ ? Qt::DescendingOrder : Qt::AscendingOrder);
  }
  const auto absorbed = scene.graph ? std::ranges::count_if(scene.graph->nodes, isAbsorbed) : 0;
  showAbsorbed_->setText(QString("%1 more").arg(absorbed));
  showAbsorbed_->setVisible(absorbed > 0);

  const auto report = scene.report();
  analysed_ = report != nullptr;
  ran_ = report && std::ranges::any_of(report->nodes, [](const auto& entry) {
           return !entry.second.runs_as.empty();
         });
  fitColumns();
  table_->doItemsLayout();  // Or it could not yet scroll to a selection.
}

void NodeTable::setNotes(std::map<NodeId, QString> notes) {
  noted_ = !notes.empty();
  fitColumns();
  const QSignalBlocker quiet(table_);
  model_->setNotes(std::move(notes));
}

void NodeTable::resizeEvent(QResizeEvent* /*event*/) {
  fitColumns();
  table_->scrollTo(table_->currentIndex());
}

// Where the names would have too little room, the columns that the user has not chosen give way.
void NodeTable::fitColumns() {
  using enum NodeTableModel::Column;
  const int digit = fontMetrics().horizontalAdvance('0');
  std::array chars = kNodeColumnChars;
  chars[Id] = std::max(2, static_cast<int>(QString::number(model_->rowCount()).size())) + 2;
  if (!noted_) chars[Note] = 0;
  if (!ran_) chars[RunsAs] = 0;
  if (!measured_) chars[Sensitivity] = 0;
  if (!analysed_) {
    chars[Loss] = chars[Speedup] = chars[Cause] = chars[CostShare] = 0;
    chars[SchemeName] = kRoomyColumnChars;
  }
  for (const auto& [column, shown] : chosenColumns_)
    chars[column] = shown ? std::max(kNodeColumnChars[column], chars[column]) : 0;
  const auto spare = [&] {
    const int room = (width() - style()->pixelMetric(QStyle::PM_ScrollBarExtent)) / digit;
    return room - std::accumulate(chars.begin(), chars.end(), 0);
  };
  // The inspector has all of these too.
  for (const int column : {Macs, Id, Loss, Weights, Operator, RunsAs, Speedup, Cause}) {
    if (spare() < 0 && !chosenColumns_.contains(column)) chars[column] = 0;
  }
  for (const int column : {RunsAs, Weights}) {
    if (chars[column] > 0) chars[column] += std::clamp(spare() / 3, 0, kRoomyColumnChars);
  }
  // With more columns than fit, the table scrolls, and the names keep their width.
  table_->horizontalHeader()->setSectionResizeMode(
      Name, spare() < 0 ? QHeaderView::Interactive : QHeaderView::Stretch);
  if (spare() < 0) table_->setColumnWidth(Name, chars[Name] * digit);
  for (int column = 0; column < ColumnCount; ++column) {
    table_->setColumnHidden(column, chars[column] == 0);
    if (chars[column] > 0 && column != Name) table_->setColumnWidth(column, chars[column] * digit);
  }
}

void NodeTable::listColumns(QMenu& menu) {
  menu.clear();
  for (int column = 0; column < NodeTableModel::ColumnCount; ++column) {
    if (column == NodeTableModel::Name) continue;
    QAction* action =
        menu.addAction(model_->headerData(column, Qt::Horizontal, Qt::DisplayRole).toString());
    action->setCheckable(true);
    action->setChecked(!table_->isColumnHidden(column));
    connect(action, &QAction::triggered, this, [this, column](bool shown) {
      chosenColumns_[column] = shown;
      fitColumns();
    });
  }
  menu.addSeparator();
  menu.addAction("As Many as Fit", this, [this] {
    chosenColumns_.clear();
    fitColumns();
  });
}

void NodeTable::select(std::optional<NodeId> node) {
  selected_ = node;
  table_->select(node, NodeTableModel::Name);
}

}  // namespace assay::gui
