#include "gui/views/run_bar.h"

#include <QGridLayout>
#include <QProgressBar>
#include <QPushButton>
#include <algorithm>

#include "gui/figures/figure_text.h"
#include "gui/views/board_parts.h"
#include "gui/views/panel.h"

namespace assay::gui {
namespace {

constexpr double kWholePlayMs = 10'000;  // At 1×, whatever the result's length.

}  // namespace

RunBar::RunBar(JobSlot& slot, const QString& verb) : slot_(slot), run_(new QAction(verb, this)) {
  run_->setShortcut(Qt::CTRL | Qt::Key_R);
  cancel_->setShortcut(QKeySequence::Cancel);
  setReady(false);

  QPushButton* runButton = buttonFor(run_);
  QFont bold = runButton->font();
  bold.setBold(true);
  runButton->setFont(bold);
  runButton->setDefault(true);
  ThemedLabel* stage = newCaption()->elide();
  auto* progress = new QProgressBar;
  progress->setAccessibleName("Progress");
  progress->hide();

  auto* layout = new QGridLayout(this);
  layout->setContentsMargins({});
  layout->setVerticalSpacing(2);
  layout->addWidget(runButton, 1, 0);
  layout->addWidget(buttonFor(cancel_), 1, 1);
  layout->addWidget(stage, 0, 0, 1, 3);
  layout->addWidget(progress, 1, 2);
  layout->setColumnStretch(2, 1);
  layout->setColumnMinimumWidth(2, progress->sizeHint().width());

  connect(cancel_, &QAction::triggered, &slot, &JobSlot::cancel);
  connect(&slot, &JobSlot::busyChanged, this, [this, stage, progress](bool busy) {
    setReady(ready_);
    stage->setText(busy ? "Starting" : "");
    progress->setValue(0);
    progress->setVisible(busy);
  });
  // Both widgets ignore a value that they already show, so an idle job costs no repaint.
  connect(&slot, &JobSlot::progressed, this,
          [stage, progress](const QString& text, double fraction, const QString& timeLeft) {
            // First, since the end of a long stage is elided.
            stage->setText(
                capitalised(timeLeft.isEmpty() ? text : timeLeft + " · " + capitalised(text)));
            progress->setValue(static_cast<int>(fraction * progress->maximum()));
          });
}

void RunBar::setReady(bool ready) {
  ready_ = ready;
  run_->setEnabled(ready && !slot_.busy());
  cancel_->setEnabled(slot_.busy());
}

Player::Player(const JobRunner& jobs) : jobs_(jobs) {
  slider_->setAccessibleName("Position");
  named(speed_, "Speed", "Speed. At 1×, playing it all takes ten seconds");
  for (const double speed : {0.25, 0.5, 1.0, 2.0, 4.0, 16.0}) {
    speed_->addItem(QString::number(speed) + "×", speed);
  }
  speed_->setCurrentIndex(speed_->findData(1.0));

  layOutRow(this, {buttonFor(play_), buttonFor(step_), speed_, {slider_, 1}});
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
