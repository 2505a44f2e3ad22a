#pragma once

#include <QTableView>
#include <memory>

#include "experiments/document/document.h"

class QSortFilterProxyModel;

namespace assay::gui {

/// A flat table whose rows are selected one at a time, and sorted by the first column.
void setUpRowTable(QTableView& table, const QString& name, int rowPadding);

/// Selects the row and scrolls to it, or with an invalid index selects none.
void selectRow(QTableView& table, const QModelIndex& row);

/// Shows a Table in its own order. A heading sorts it, by the numbers that its cells stand for.
class TableView : public QTableView {
 public:
  explicit TableView(const QString& name);

  /// Null empties it. A table of the same shape keeps the selection and the scrolling.
  void setTable(std::shared_ptr<const Table> table);
  /// Which of the table's rows this is, however they are sorted. -1 for an invalid index.
  int rowOf(const QModelIndex& index) const;

 private:
  class Model;

  Model* cells_;
  QSortFilterProxyModel* order_;
};

}  // namespace assay::gui
