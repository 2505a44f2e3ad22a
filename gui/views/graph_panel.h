#pragma once

#include <QAction>

#include "gui/figures/graph_canvas.h"
#include "gui/figures/graph_folding.h"
#include "gui/jobs/jobs.h"
#include "gui/views/board_parts.h"
#include "gui/views/panel.h"

class QMenu;

namespace assay::gui {

class GraphGutter;
class GraphOverview;

/// A model's graph with its overview, legend, search, folding and zoom. actions() are the commands
/// that zoom and fold.
class GraphPanel : public Panel {
  Q_OBJECT

 public:
  /// Folded graphs are laid out in `jobs`, which must outlive the panel.
  explicit GraphPanel(JobRunner& jobs);

  /// A large graph opens folded. The same nodes keep their folds, the zoom and the selection.
  void setPicture(std::shared_ptr<const FoldableGraph> graph, std::map<NodeId, QString> tags);
  /// Opens the blocks around the node, until another hidden one is selected. A selection that comes
  /// with a picture, before the event loop next turns, is not the user's, and opens nothing.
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
  void connectCanvas();
  void showMenu(QPoint pixel);
  void pick(std::optional<NodeId> node);
  void reveal();
  /// Those around the selected box, innermost first.
  std::vector<int> blocksAroundSelection() const;
  void open(int block);
  void fold(int block);
  void setFolds(Folds folds, std::optional<int> changed = {});
  /// Draws `latest_` with `folds_` and `revealed_`, keeping `anchor` where it is on the screen.
  /// If the block `changed` has opened, it is then scrolled into view.
  void layOut(std::optional<NodeId> anchor = {}, std::optional<int> changed = {});
  void showGuides(const FoldedGraph& drawn);
  /// The selection and the search, on a new diagram.
  void restoreMarks();
  void search();
  void goToMatch(int step);
  void enableFolding();

  JobSlot layout_;
  GraphCanvas* canvas_ = new GraphCanvas;
  GraphGutter* gutter_;
  GraphOverview* overview_;
  QWidget* legendRow_ = new QWidget;
  QLineEdit* query_ = headingSearch("Find");
  ThemedLabel* count_ = newCaption();
  QAction* find_ = new QAction("&Find a Node", this);
  QAction* fold_ = nullptr;
  QAction* unfold_ = nullptr;
  QAction* foldAll_ = nullptr;
  QAction* unfoldAll_ = nullptr;
  /// The graph on the canvas, which the folds are of. It lags `latest_` while that is laid out.
  std::shared_ptr<const FoldableGraph> graph_;
  std::shared_ptr<const FoldableGraph> latest_;
  Folds folds_;                     ///< As the user has left them.
  std::optional<NodeId> revealed_;  ///< The blocks around it are open besides.
  Folds shownFolds_;
  std::vector<NodeId> matches_;
  std::optional<NodeId> selected_;
  bool pictureIsNew_ = false;
  bool seeksSelection_ = false;  ///< It is to be brought into view once it is laid out.
};

}  // namespace assay::gui
