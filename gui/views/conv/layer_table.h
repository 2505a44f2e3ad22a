#pragma once

#include <optional>

#include "gui/models/layer_table_model.h"
#include "gui/views/panel.h"

class QSortFilterProxyModel;
class QTableView;

namespace assay::gui {

/// Each algorithm's time by layer, with the picks marked and their regrets. It can be sorted.
class LayerTable : public Panel {
  Q_OBJECT

 public:
  LayerTable();

  void setResult(std::shared_ptr<const ConvResult> result);
  /// Does not signal.
  void select(std::optional<int> layer);

 signals:
  void layerPicked(int layer);

 protected:
  void resizeEvent(QResizeEvent* event) override;
  void changeEvent(QEvent* event) override;

 private:
  void tintSelection();

  LayerTableModel* model_;
  QSortFilterProxyModel* order_;
  QTableView* table_;
  bool following_ = false;
};

}  // namespace assay::gui
