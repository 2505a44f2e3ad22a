#include "gui/views/panel.h"

#include <QBoxLayout>
#include <QPainter>
#include <QToolButton>

#include "gui/figures/palette.h"
#include "gui/views/themed_label.h"

namespace assay::gui {

Panel::Panel(const QString& title, QWidget* content) : body_(new QVBoxLayout(this)) {
  body_->setContentsMargins(1, 1, 1, 4);  // Keeps the content off the rounded corners.
  body_->setSpacing(0);
  if (!title.isEmpty()) {
    auto* label = new ThemedLabel(title);
    label->emphasise();
    label->setFixedHeight(label->fontMetrics().height() + 14);
    heading_ = new QHBoxLayout;
    heading_->setContentsMargins(10, 0, 4, 0);
    heading_->setSpacing(4);
    heading_->addWidget(label, 1);
    body_->addLayout(heading_);
  }
  if (content != nullptr) body_->addWidget(content, 1);
}

void Panel::addTool(QWidget* tool) { heading_->addWidget(tool); }

void Panel::addTool(QAction* action) {
  auto* button = new QToolButton;
  button->setDefaultAction(action);
  button->setAutoRaise(true);
  addTool(button);
}

void Panel::paintEvent(QPaintEvent* /*event*/) {
  const Theme theme(palette());
  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(blend(theme.background, theme.text, 0.18F));
  painter.setBrush(theme.background);
  painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
  if (heading_ == nullptr) return;
  const int below = heading_->geometry().bottom();
  painter.fillRect(1, below, width() - 2, 1, theme.grid);
}

QWidget* captioned(const QString& caption, QWidget* control) {
  auto* field = new QWidget;
  auto* layout = new QVBoxLayout(field);
  layout->setContentsMargins({});
  layout->setSpacing(2);
  layout->addWidget(new ThemedLabel(caption, ThemedLabel::Tone::Muted));
  layout->addWidget(control, 1);
  control->setSizePolicy(control->sizePolicy().horizontalPolicy(), QSizePolicy::Preferred);
  control->setAccessibleName(caption);
  return field;
}

}  // namespace assay::gui
