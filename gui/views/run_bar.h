#pragma once

#include <QWidget>

#include "gui/jobs/job_slot.h"

namespace assay::gui {

/// The buttons that start and cancel a slot's job, and its stage and progress.
class RunBar : public QWidget {
 public:
  RunBar(JobSlot& slot, const QString& verb);

  /// Connect it to what starts the job, and add both to the view's actions.
  QAction* runAction() const { return run_; }
  QAction* cancelAction() const { return cancel_; }

  /// Whether there is anything to run.
  void setReady(bool ready);

 private:
  JobSlot& slot_;
  QAction* run_;
  QAction* cancel_;
  bool ready_ = false;
};

}  // namespace assay::gui
