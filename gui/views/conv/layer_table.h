#pragma once

#include <optional>

#include "gui/models/layer_table_model.h"
#include "gui/views/panel.h"

class QSortFilterProxyModel;
class QTableView;

namespace assay::gui {

/// Each algorithm's time by layer, with the picks marked and their regrets. It can be sorted.
class LayerTable : public Panel {
 public:
  LayerTable();

  void setResult(std::shared_ptr<const ConvResult> result);
  RowTable& rows() const { return *table_; }

 protected:
  void resizeEvent(QResizeEvent* event) override;
  void changeEvent(QEvent* event) override;

 private:
  void tintSelection();

  LayerTableModel* model_ = new LayerTableModel;
  RowTable* table_ = new RowTable("Time by layer", 10, model_);
};

}  // namespace assay::gui
