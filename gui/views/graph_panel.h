#pragma once

#include <QAction>

#include "gui/figures/graph_canvas.h"
#include "gui/figures/graph_diagram.h"
#include "gui/jobs/jobs.h"
#include "gui/views/board_parts.h"
#include "gui/views/panel.h"

class QMenu;

namespace assay::gui {

/// A model's graph with its overview, legend, search, folding and zoom. actions() are the commands
/// that zoom and fold.
class GraphPanel : public Panel {
  Q_OBJECT

 public:
  /// Folded graphs are laid out in `jobs`, which must outlive the panel.
  explicit GraphPanel(JobRunner& jobs);

  /// The same nodes keep their folds.
  void setPicture(std::shared_ptr<const GraphDiagram> whole, std::map<NodeId, QString> tags);
  void select(std::optional<NodeId> node);
  /// Puts a control at the right end of the legend's row.
  void addLegendTool(QWidget* tool);

  GraphCanvas& canvas() const { return *canvas_; }
  QAction* findAction() const { return find_; }

 signals:
  /// By a click, the keys or a search. Empty for none.
  void nodePicked(std::optional<assay::NodeId> node);
  /// The selected node was double-clicked.
  void nodeActivated();
  /// A right click has selected a node, and its menu can be added to.
  void menuOpening(QMenu* menu);

 private:
  void addZoomActions();
  void addFoldActions();
  void showMenu(QPoint pixel);
  void setFolded(const QString& scope, bool folded);
  void layOut();
  void present(std::shared_ptr<const GraphDiagram> diagram);
  void search();
  void goToMatch(int step);
  void enableFolding();

  JobSlot layout_;
  GraphCanvas* canvas_ = new GraphCanvas;
  QWidget* legendRow_ = new QWidget;
  QLineEdit* query_ = headingSearch("Find");
  ThemedLabel* count_ = newCaption();
  QAction* find_ = new QAction("&Find a Node", this);
  QAction* fold_ = nullptr;
  QAction* unfold_ = nullptr;
  QAction* foldAll_ = nullptr;
  QAction* unfoldAll_ = nullptr;
  std::shared_ptr<const GraphDiagram> whole_;
  std::map<NodeId, QString> tags_;
  Scopes foldable_;
  Scopes folded_;
  std::vector<NodeId> matches_;
  std::optional<NodeId> selected_;
};

}  // namespace assay::gui
