#include "gui/views/precision/plan_bar.h"

#include <QBoxLayout>
#include <QPainter>
#include <QToolButton>

#include "gui/figures/palette.h"
#include "gui/views/themed_label.h"

namespace assay::gui {

PlanBar::PlanBar(const QList<QAction*>& buttons) : text_(new ThemedLabel) {
  text_->setWordWrap(true);
  text_->setMinimumWidth(1);  // Or one long path would widen the window.
  auto* layout = new QHBoxLayout(this);
  layout->setContentsMargins(10, 4, 4, 4);
  layout->addWidget(text_, 1);
  for (QAction* action : buttons) {
    auto* button = new QToolButton;
    button->setDefaultAction(action);
    button->setObjectName(action->iconText());
    layout->addWidget(button);
  }
  hide();
}

void PlanBar::setText(const QString& text) {
  text_->setText(text);
  setHidden(text.isEmpty());
}

void PlanBar::paintEvent(QPaintEvent* /*event*/) {
  const Theme theme(palette());
  QPainter(this).fillRect(rect(), theme.tint(theme.style("compared").color));
}

}  // namespace assay::gui
