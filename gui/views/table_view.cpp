#include "gui/views/table_view.h"

#include <QHeaderView>

#include "gui/figures/figure_text.h"
#include "gui/views/board_parts.h"

namespace assay::gui {

RowTable::RowTable(const QString& name, int rowPadding, QAbstractItemModel* rows,
                   QSortFilterProxyModel* order)
    : order_(order) {
  named(this, name);
  rows->setParent(this);
  order->setParent(this);
  order->setSourceModel(rows);
  order->setSortRole(Qt::UserRole);
  setModel(order);
  setFrameShape(QFrame::NoFrame);
  setShowGrid(false);
  setWordWrap(false);
  setTextElideMode(Qt::ElideMiddle);
  setAlternatingRowColors(true);
  setTabKeyNavigation(false);
  setSelectionBehavior(SelectRows);
  setSelectionMode(SingleSelection);
  setHorizontalScrollMode(ScrollPerPixel);
  setSortingEnabled(true);
  sortByColumn(0, Qt::AscendingOrder);
  verticalHeader()->hide();
  verticalHeader()->setDefaultSectionSize(fontMetrics().height() + rowPadding);
  horizontalHeader()->setHighlightSections(false);
  connect(selectionModel(), &QItemSelectionModel::selectionChanged, this,
          [this](const QItemSelection& selected) {
            if (!selected.isEmpty()) rowPicked(rowOf(selected.front().topLeft()));
          });
}

void RowTable::select(std::optional<int> row, int column) {
  const QSignalBlocker quiet(this);
  const QModelIndex cell =
      order_->mapFromSource(order_->sourceModel()->index(row.value_or(-1), column));
  if (!cell.isValid()) return clearSelection();
  if (selectionModel()->isRowSelected(cell.row())) return;
  setCurrentIndex(cell);
  scrollTo(cell);
}

class TableView::Model : public QAbstractTableModel {
 public:
  void setTable(std::shared_ptr<const Table> table) {
    const bool sameShape = table->headings == table_->headings &&
                           table->rows.size() == table_->rows.size() && !table->rows.empty();
    if (!sameShape) beginResetModel();
    table_ = std::move(table);
    if (!sameShape) return endResetModel();
    dataChanged(index(0, 0), index(rowCount({}) - 1, columnCount({}) - 1));
  }

  int rowCount(const QModelIndex& parent) const override {
    return parent.isValid() ? 0 : static_cast<int>(table_->rows.size());
  }

  int columnCount(const QModelIndex& parent) const override {
    return parent.isValid() ? 0 : static_cast<int>(table_->headings.size());
  }

  QVariant data(const QModelIndex& index, int role) const override {
    if (!index.isValid()) return {};
    if (role == Qt::TextAlignmentRole) return alignmentOf(index.column());
    const Cell& cell = table_->rows[index.row()][index.column()];
    if (role == Qt::ToolTipRole) return literalToolTip(toText(cell.text));
    if (role == Qt::UserRole && table_->is_numeric(index.column())) {
      return cell.number.value_or(-HUGE_VAL);
    }
    return role == Qt::DisplayRole || role == Qt::UserRole ? toText(cell.text) : QVariant();
  }

  QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount({})) return {};
    if (role == Qt::TextAlignmentRole) return alignmentOf(section);
    return role == Qt::DisplayRole ? capitalised(toText(table_->heading(section))) : QVariant();
  }

 private:
  int alignmentOf(int column) const {
    return (table_->is_numeric(column) ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter;
  }

  std::shared_ptr<const Table> table_ = std::make_shared<const Table>();
};

TableView::TableView(const QString& name) : RowTable(name, 8, new Model) {
  sortByColumn(-1, Qt::AscendingOrder);
}

void TableView::setTable(std::shared_ptr<const Table> table) {
  static_cast<Model*>(order_->sourceModel())
      ->setTable(table ? std::move(table) : std::make_shared<const Table>());
  // While it stretches, the last column would keep its old width as its least.
  const bool stretched = horizontalHeader()->stretchLastSection();
  horizontalHeader()->setStretchLastSection(false);
  resizeColumnsToContents();
  // With no grid, only a gap keeps one number from running into the next.
  for (int column = 0; column < model()->columnCount() - (stretched ? 1 : 0); ++column) {
    setColumnWidth(column, columnWidth(column) + fontMetrics().horizontalAdvance('0'));
  }
  horizontalHeader()->setStretchLastSection(stretched);
}

}  // namespace assay::gui
