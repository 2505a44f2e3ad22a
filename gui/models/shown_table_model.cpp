#include "gui/models/shown_table_model.h"

#include <QRegularExpression>

#include "gui/figures/figure_text.h"

namespace assay::gui {

void ShownTableModel::setTable(std::shared_ptr<const ShownTable> table) {
  const bool sameShape = table->headings == table_->headings &&
                         table->rows.size() == table_->rows.size() && !table->rows.empty();
  if (!sameShape) beginResetModel();
  table_ = std::move(table);
  if (!sameShape) return endResetModel();
  dataChanged(index(0, 0), index(rowCount({}) - 1, columnCount({}) - 1));
}

int ShownTableModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(table_->rows.size());
}

int ShownTableModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(table_->headings.size());
}

QVariant ShownTableModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  if (role == Qt::TextAlignmentRole) return alignmentOf(index.column());
  QString text = toText(table_->rows[index.row()][index.column()]);
  if (role == Qt::ToolTipRole) return literalToolTip(text);
  if (role == Qt::UserRole && isNumeric(index.column())) {
    static const QRegularExpression number(R"(^-?[0-9.]+(e[-+][0-9]+)?)");
    return number.match(text.remove(',')).captured().toDouble();
  }
  return role == Qt::DisplayRole || role == Qt::UserRole ? text : QVariant();
}

QVariant ShownTableModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal || section < 0 || section >= columnCount({})) return {};
  if (role == Qt::TextAlignmentRole) return alignmentOf(section);
  if (role != Qt::DisplayRole) return {};
  return capitalised(toText(table_->headings[section]).mid(isNumeric(section) ? 1 : 0));
}

QVariant ShownTableModel::alignmentOf(int column) const {
  return static_cast<int>((isNumeric(column) ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter);
}

}  // namespace assay::gui
