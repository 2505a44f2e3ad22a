#pragma once

#include <vector>

#include "gui/views/panel.h"
#include "gui/views/precision/precision_document.h"

class QTableView;

namespace assay::gui {

class ShownTableModel;
class ThemedLabel;

/// The latest plan for each runtime that this model has been analysed or opened in, side by side.
class RuntimesPanel : public Panel {
  Q_OBJECT

 public:
  RuntimesPanel();

  /// The document on show. A finished one takes its runtime's row, and other models' rows go.
  void setDocument(const PrecisionDocument& document);

 signals:
  void showRequested(const assay::gui::PrecisionDocument& document);
  void comparisonRequested(const assay::gui::PrecisionDocument& document);

 private:
  /// Null unless the selected row is another plan than the finished one on show.
  const PrecisionDocument* selectedOther() const;
  void fillTable();
  void offerActions();

  ShownTableModel* model_;
  QTableView* table_;
  ThemedLabel* note_;
  QAction* show_;
  QAction* compare_;
  std::vector<PrecisionDocument> plans_;
  std::shared_ptr<const PrecisionResult> onShow_;
};

}  // namespace assay::gui
