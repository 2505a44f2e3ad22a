#pragma once

#include <QMenu>

#include "gui/jobs/job_slot.h"
#include "gui/views/precision/plan_graph.h"

namespace assay::gui {

/// Chooses the plan to compare with: the one before, the fixed rule, the oracle or a saved one.
class CompareMenu : public QMenu {
  Q_OBJECT

 public:
  CompareMenu(JobRunner& jobs, QWidget* parent);

  /// The finished result before it, if it is of the same model, becomes the previous plan.
  void setDocument(const PrecisionDocument& document);

  /// Compares the finished document with `other`. `name` is to follow "Against".
  void choose(const QString& name, const PrecisionResult& other);

 signals:
  void planChosen(const assay::gui::ComparedPlan& plan);

 private:
  void load(const QString& path);

  JobSlot loading_;
  QAction* previousAction_;
  QAction* oracleAction_;
  PrecisionDocument document_;  ///< The latest that was finished.
  std::shared_ptr<const PrecisionResult> previous_;
};

}  // namespace assay::gui
