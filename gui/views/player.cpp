#include "gui/views/player.h"

#include <QAction>
#include <QBoxLayout>
#include <QComboBox>
#include <QPushButton>
#include <QSlider>
#include <algorithm>

#include "gui/views/board_parts.h"

namespace assay::gui {
namespace {

constexpr double kWholePlayMs = 10'000;  // At 1×, whatever the result's length.

}  // namespace

Player::Player(const JobRunner& jobs)
    : jobs_(jobs),
      play_(addAction("Play", Qt::CTRL | Qt::Key_P)),
      step_(addAction("Step", Qt::CTRL | Qt::Key_Period)),
      slider_(new QSlider(Qt::Horizontal)),
      speed_(new QComboBox) {
  slider_->setAccessibleName("Position");
  speed_->setAccessibleName("Speed");
  speed_->setObjectName("speed");
  speed_->setToolTip("Speed. At 1×, playing it all takes ten seconds");
  for (const double speed : {0.25, 0.5, 1.0, 2.0, 4.0, 16.0}) {
    speed_->addItem(QString::number(speed) + "×", speed);
  }
  speed_->setCurrentIndex(speed_->findData(1.0));

  auto* layout = new QHBoxLayout(this);
  layout->setContentsMargins({});
  layout->addWidget(buttonFor(play_));
  layout->addWidget(buttonFor(step_));
  layout->addWidget(speed_);
  layout->addWidget(slider_, 1);
  setExtent(0, 0);

  timer_.callOnTimeout(this, &Player::advance);
  connect(play_, &QAction::triggered, this, [this] {
    if (!timer_.isActive() && position() == slider_->maximum()) seek(0);
    setPlaying(!timer_.isActive());
  });
  connect(step_, &QAction::triggered, this, &Player::step);
  connect(slider_, &QSlider::sliderPressed, this, [this] { setPlaying(false); });
  connect(slider_, &QSlider::valueChanged, this,
          [this](int position) { position > available_ ? seek(available_) : moved(); });
}

void Player::setExtent(int available, int total) {
  const QSignalBlocker quiet(slider_);
  available_ = available;
  slider_->setMaximum(total);
  seek(position());
  setEnabled(total > 0);
  for (QAction* action : actions()) action->setEnabled(total > 0);
}

void Player::seek(int position) { slider_->setValue(std::min(position, available_)); }

void Player::setPlaying(bool playing) {
  playing ? timer_.start(jobs_.redrawIntervalMs()) : timer_.stop();
  sinceTick_.start();
  play_->setText(playing ? "Pause" : "Play");
}

int Player::position() const { return slider_->value(); }

void Player::advance() {
  if (timer_.interval() != jobs_.redrawIntervalMs()) timer_.setInterval(jobs_.redrawIntervalMs());
  const double share = static_cast<double>(sinceTick_.restart()) / kWholePlayMs;
  owed_ += std::min(1.0, share * speed_->currentData().toDouble()) * slider_->maximum();
  const auto whole = static_cast<int>(owed_);
  owed_ -= whole;
  seek(position() + whole);
  if (position() == slider_->maximum()) setPlaying(false);
}

void Player::step() {
  setPlaying(false);
  seek(position() == slider_->maximum() ? 1 : position() + 1);
}

}  // namespace assay::gui
