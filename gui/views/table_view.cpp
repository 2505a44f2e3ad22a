#include "gui/views/table_view.h"

#include <QHeaderView>
#include <QSortFilterProxyModel>

#include "gui/figures/figure_text.h"

namespace assay::gui {

void setUpRowTable(QTableView& table, const QString& name, int rowPadding) {
  table.setAccessibleName(name);
  table.setFrameShape(QFrame::NoFrame);
  table.setShowGrid(false);
  table.setWordWrap(false);
  table.setTextElideMode(Qt::ElideMiddle);
  table.setAlternatingRowColors(true);
  table.setTabKeyNavigation(false);
  table.setSelectionBehavior(QAbstractItemView::SelectRows);
  table.setSelectionMode(QAbstractItemView::SingleSelection);
  table.setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
  table.setSortingEnabled(true);
  table.sortByColumn(0, Qt::AscendingOrder);
  table.verticalHeader()->hide();
  table.verticalHeader()->setDefaultSectionSize(table.fontMetrics().height() + rowPadding);
  table.horizontalHeader()->setHighlightSections(false);
}

void selectRow(QTableView& table, const QModelIndex& row) {
  if (!row.isValid()) {
    table.clearSelection();
  } else if (!table.selectionModel()->isRowSelected(row.row())) {
    table.setCurrentIndex(row);
    table.scrollTo(row);
  }
}

class TableView::Model : public QAbstractTableModel {
 public:
  using QAbstractTableModel::QAbstractTableModel;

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

TableView::TableView(const QString& name)
    : cells_(new Model(this)), order_(new QSortFilterProxyModel(this)) {
  order_->setSourceModel(cells_);
  order_->setSortRole(Qt::UserRole);
  setModel(order_);
  setUpRowTable(*this, name, 8);
  setObjectName(name);
  sortByColumn(-1, Qt::AscendingOrder);
}

void TableView::setTable(std::shared_ptr<const Table> table) {
  cells_->setTable(table ? std::move(table) : std::make_shared<const Table>());
  // While it stretches, the last column would keep its old width as its least.
  const bool stretched = horizontalHeader()->stretchLastSection();
  horizontalHeader()->setStretchLastSection(false);
  resizeColumnsToContents();
  // With no grid, only a gap keeps one number from running into the next.
  for (int column = 0; column < cells_->columnCount({}) - (stretched ? 1 : 0); ++column) {
    setColumnWidth(column, columnWidth(column) + fontMetrics().horizontalAdvance('0'));
  }
  horizontalHeader()->setStretchLastSection(stretched);
}

int TableView::rowOf(const QModelIndex& index) const { return order_->mapToSource(index).row(); }

}  // namespace assay::gui
