#pragma once

#include <QSortFilterProxyModel>
#include <QTableView>
#include <memory>
#include <optional>

#include "experiments/document/document.h"

namespace assay::gui {

/// A flat table whose rows are selected one at a time, and sorted by the first column, as
/// Qt::UserRole has it. Rows are numbered as in the model, however they are sorted.
class RowTable : public QTableView {
  Q_OBJECT

 public:
  /// It owns `rows` and `order`.
  RowTable(const QString& name, int rowPadding, QAbstractItemModel* rows,
           QSortFilterProxyModel* order = new QSortFilterProxyModel);

  /// Selects the row, or none, and scrolls to its cell in `column`. Does not signal.
  void select(std::optional<int> row, int column = 0);
  /// -1 for an invalid index.
  int rowOf(const QModelIndex& index) const { return order_->mapToSource(index).row(); }

 signals:
  /// Block it while the model changes, since Qt moves a selection whose row goes.
  void rowPicked(int row);

 protected:
  QSortFilterProxyModel* order_;
};

/// Shows a Table in its own order. A heading sorts it, by the numbers that its cells stand for.
class TableView : public RowTable {
 public:
  explicit TableView(const QString& name);

  /// Null empties it. A table of the same shape keeps the selection and the scrolling.
  void setTable(std::shared_ptr<const Table> table);

 private:
  class Model;
};

}  // namespace assay::gui
