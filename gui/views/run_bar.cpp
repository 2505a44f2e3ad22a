#include "gui/views/run_bar.h"

#include <QAction>
#include <QGridLayout>
#include <QProgressBar>
#include <QPushButton>

#include "gui/figures/figure_text.h"
#include "gui/views/board_parts.h"
#include "gui/views/themed_label.h"

namespace assay::gui {

RunBar::RunBar(JobSlot& slot, const QString& verb)
    : slot_(slot), run_(new QAction(verb, this)), cancel_(new QAction("Cancel", this)) {
  run_->setShortcut(Qt::CTRL | Qt::Key_R);
  cancel_->setShortcut(QKeySequence::Cancel);
  setReady(false);

  QPushButton* runButton = buttonFor(run_);
  QFont bold = runButton->font();
  bold.setBold(true);
  runButton->setFont(bold);
  runButton->setDefault(true);
  auto* stage = new ThemedLabel({}, ThemedLabel::Tone::Muted);
  stage->elide();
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
          [stage, progress](const QString& text, double fraction) {
            stage->setText(capitalised(text));
            progress->setValue(static_cast<int>(fraction * progress->maximum()));
          });
}

void RunBar::setReady(bool ready) {
  ready_ = ready;
  run_->setEnabled(ready && !slot_.busy());
  cancel_->setEnabled(slot_.busy());
}

}  // namespace assay::gui
