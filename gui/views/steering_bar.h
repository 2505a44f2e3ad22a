#pragma once

#include <QAction>
#include <QComboBox>
#include <QWidget>
#include <memory>

#include "experiments/studies/steering.h"
#include "gui/jobs/jobs.h"

namespace assay::gui {

/// Pause, step, speed and finish, for the study that runs in a slot. actions() are its commands.
class SteeringBar : public QWidget {
 public:
  /// `pace` is the time between steps at 1×. With none, no speed is offered.
  SteeringBar(JobSlot& slot, std::chrono::milliseconds pace);

  /// For the run that is about to start. Its job must keep a share in it.
  std::shared_ptr<Steering> begin();

  /// Does nothing unless a study is running.
  void change(const QString& name, const QString& value);

 private:
  void setPaused(bool paused);
  void applySpeed();

  JobSlot& slot_;
  std::chrono::milliseconds pace_;
  std::shared_ptr<Steering> steering_ = std::make_shared<Steering>();
  bool paused_ = false;
  QAction* pause_ = addAction("Pause", Qt::CTRL | Qt::Key_P);
  QAction* step_ = addAction("Step", Qt::CTRL | Qt::Key_Period);
  QAction* finish_ = addAction("Finish", Qt::CTRL | Qt::Key_End);
  QComboBox* speed_ = new QComboBox;
};

}  // namespace assay::gui
