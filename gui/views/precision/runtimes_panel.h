#pragma once

#include <QAction>
#include <vector>

#include "gui/views/panel.h"
#include "gui/views/precision/precision_scene.h"
#include "gui/views/table_view.h"

namespace assay::gui {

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

  TableView* table_ = new TableView("Runtimes");
  ThemedLabel* note_ = newNote();
  QAction* show_ = new QAction("Show", this);
  QAction* compare_ = new QAction("Mark Differences", this);
  std::vector<PrecisionScene> plans_;
  std::shared_ptr<const PrecisionResult> onShow_;
};

}  // namespace assay::gui
