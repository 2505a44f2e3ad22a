#pragma once

#include <QMenu>

#include "gui/jobs/jobs.h"
#include "gui/views/precision/plan_graph.h"
#include "gui/views/precision/precision_scene.h"

namespace assay::gui {

/// A scheme to pin each node to, or none to unpin it.
using PinChanges = std::map<NodeId, std::optional<Scheme>>;

/// Pins the selected nodes to a scheme that they can run in, or frees them.
class PinMenu : public QMenu {
  Q_OBJECT

 public:
  explicit PinMenu(QWidget* parent);

  void setNodes(const PrecisionScene& scene, const std::vector<NodeId>& nodes);

 signals:
  void pinsChanged(const assay::gui::PinChanges& changes, const QString& description);
  void unpinAllRequested();

 private:
  struct Entry {
    QAction* action;
    PinChanges changes;
  };

  std::map<std::optional<Scheme>, Entry> entries_;
  QAction* unpinAll_;
};

/// `pins` after the changes. Each new pin names one node exactly. `scene` must be finished.
std::vector<SchemePin> withChanges(std::vector<SchemePin> pins, const PinChanges& changes,
                                   const PrecisionScene& scene);

/// Chooses the plan to compare with: the one before, the fixed rule, the oracle or a saved one.
class CompareMenu : public QMenu {
  Q_OBJECT

 public:
  CompareMenu(JobRunner& jobs, QWidget* parent);

  /// The finished result before it, if it is of the same model, becomes the previous plan.
  void setScene(const PrecisionScene& scene);

  /// Compares the finished scene with `other`. `name` is to follow "Against".
  void choose(const QString& name, const PrecisionResult& other);

 signals:
  void planChosen(const assay::gui::ComparedPlan& plan);

 private:
  void load(const QString& path);

  JobSlot loading_;
  QAction* previousAction_;
  QAction* oracleAction_;
  PrecisionScene scene_;  ///< The latest that was finished.
  std::shared_ptr<const PrecisionResult> previous_;
};

}  // namespace assay::gui
