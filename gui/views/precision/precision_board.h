#pragma once

#include <QAction>
#include <QWidget>
#include <optional>

#include "gui/figures/front_chart.h"
#include "gui/jobs/jobs.h"
#include "gui/views/headline.h"
#include "gui/views/precision/node_inspector.h"
#include "gui/views/precision/node_table.h"
#include "gui/views/precision/outputs_panel.h"
#include "gui/views/precision/plan_graph.h"
#include "gui/views/precision/plan_menus.h"
#include "gui/views/precision/precision_scene.h"
#include "gui/views/precision/rounding_panel.h"
#include "gui/views/precision/runtimes_panel.h"
#include "gui/views/samples/sample_gallery.h"

namespace assay::gui {

/// Shows a scene as a headline, a graph and docks of details, which share one selected node. It
/// measures nothing: what the user would change, it signals. Its actions() fill the Study menu.
class PrecisionBoard : public QWidget {
  Q_OBJECT

 public:
  /// `jobs` lays out folded graphs, and must outlive the board. `steering` goes under the headline.
  explicit PrecisionBoard(JobRunner& jobs, QWidget* steering = nullptr);

  /// The selection stays as long as the model does.
  void setScene(PrecisionScene scene);
  const PrecisionScene& scene() const { return scene_; }

  /// Says how an export went, until the user dismisses it or another scene is set.
  void announceExport(const QString& description) { exportBar_->setText(description); }

  void select(std::optional<NodeId> node);
  std::optional<NodeId> selected() const { return selected_; }

  /// Asks to time the selected convolution. A double click in the graph triggers it too.
  QAction* layerAction() const { return timeLayer_; }
  QList<QAction*> editActions() const;

 signals:
  void pinsChanged(const assay::gui::PinChanges& changes, const QString& description);
  void unpinAllRequested();
  /// The user wants this plan in place of the chosen one.
  void planPicked(const assay::gui::NodeSchemes& schemes);
  void nodePicked(std::optional<assay::NodeId> node);
  void budgetChosen(double budget);
  /// The user wants an earlier plan of this model back, from another runtime.
  void planRequested(const assay::gui::PrecisionScene& scene);

 private:
  QWidget* newDetails();
  void connectParts();
  void offerPins();

  QAction* timeLayer_ = new QAction("Compare Algorithms", this);
  PinMenu* pins_ = new PinMenu(this);
  CompareMenu* comparisons_;
  PlanGraph* graph_;
  Headline* headline_ = new Headline;
  FrontChart* chart_ = new FrontChart;
  Panel* frontPanel_ = nullptr;
  NodeTable* table_ = new NodeTable;
  NodeInspector* inspector_ = new NodeInspector;
  RoundingPanel* rounding_ = new RoundingPanel;
  OutputsPanel* outputs_ = new OutputsPanel;
  RuntimesPanel* runtimes_ = new RuntimesPanel;
  SampleGallery* samples_ = new SampleGallery;
  PlanBar* exportBar_ = new PlanBar;
  PrecisionScene scene_;
  std::optional<NodeId> selected_;
};

}  // namespace assay::gui
