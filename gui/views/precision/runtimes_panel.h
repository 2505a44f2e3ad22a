#pragma once

#include <vector>

#include "gui/views/panel.h"
#include "gui/views/precision/precision_scene.h"

namespace assay::gui {

class TableView;
class ThemedLabel;

/// The latest plan for each runtime that this model has been analysed or opened in, side by side.
class RuntimesPanel : public Panel {
  Q_OBJECT

 public:
  RuntimesPanel();

  /// The scene on show. A finished one takes its runtime's row, and other models' rows go.
  void setScene(const PrecisionScene& scene);

 signals:
  void showRequested(const assay::gui::PrecisionScene& scene);
  void comparisonRequested(const assay::gui::PrecisionScene& scene);

 private:
  /// Null unless the selected row is another plan than the finished one on show.
  const PrecisionScene* selectedOther() const;
  void fillTable();
  void offerActions();

  TableView* table_;
  ThemedLabel* note_;
  QAction* show_;
  QAction* compare_;
  std::vector<PrecisionScene> plans_;
  std::shared_ptr<const PrecisionResult> onShow_;
};

}  // namespace assay::gui
