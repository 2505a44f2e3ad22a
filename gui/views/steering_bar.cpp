#include "gui/views/steering_bar.h"

#include "gui/views/board_parts.h"

namespace assay::gui {

SteeringBar::SteeringBar(JobSlot& slot, std::chrono::milliseconds pace) : slot_(slot), pace_(pace) {
  for (const double speed : {0.25, 1.0, 4.0, 16.0})
    speed_->addItem(QString::number(speed) + "×", 1 / speed);
  speed_->addItem("Full speed", 0.0);
  speed_->setCurrentText("1×");
  QPushButton* finish = buttonFor(finish_);
  finish->setToolTip("End the run here, and keep its result");
  layOutRow(this,
            {buttonFor(pause_), buttonFor(step_), finish, named(speed_, "Speed"), kSpareRoom});
  speed_->setHidden(pace.count() == 0);

  connect(pause_, &QAction::triggered, this, [this] {
    setPaused(!paused_);
    steering_->set_paused(paused_);
  });
  connect(step_, &QAction::triggered, this, [this] {
    setPaused(true);
    steering_->step();
  });
  connect(finish_, &QAction::triggered, this, [this] { steering_->finish(); });
  connect(speed_, &QComboBox::currentIndexChanged, this, &SteeringBar::applySpeed);
  const auto follow = [this](bool busy) {
    setPaused(false);
    for (QAction* action : actions()) action->setEnabled(busy);
  };
  connect(&slot, &JobSlot::busyChanged, this, follow);
  follow(false);
}

std::shared_ptr<Steering> SteeringBar::begin() {
  steering_ = std::make_shared<Steering>();
  applySpeed();
  return steering_;
}

void SteeringBar::change(const QString& name, const QString& value) {
  if (slot_.busy()) steering_->change(name.toStdString(), value.toStdString());
}

void SteeringBar::setPaused(bool paused) {
  paused_ = paused;
  pause_->setText(paused ? "Resume" : "Pause");
}

void SteeringBar::applySpeed() {
  steering_->set_pace(
      std::chrono::round<std::chrono::milliseconds>(pace_ * speed_->currentData().toDouble()));
}

}  // namespace assay::gui
