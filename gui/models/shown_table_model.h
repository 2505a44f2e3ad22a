#pragma once

#include <QAbstractTableModel>
#include <memory>

#include "experiments/studies/experiment/comparison_text.h"

namespace assay::gui {

/// A table whose cells are ready to show. For sorting, Qt::UserRole gives a cell under a numeric
/// heading as the number that it starts with.
class ShownTableModel : public QAbstractTableModel {
 public:
  using QAbstractTableModel::QAbstractTableModel;

  /// A table of the same shape keeps the views' selections and scrolling.
  void setTable(std::shared_ptr<const ShownTable> table);

  int rowCount(const QModelIndex& parent) const override;
  int columnCount(const QModelIndex& parent) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

 private:
  bool isNumeric(int column) const { return table_->headings[column].starts_with('>'); }
  QVariant alignmentOf(int column) const;

  std::shared_ptr<const ShownTable> table_ = std::make_shared<const ShownTable>();
};

}  // namespace assay::gui
