#include "gui/views/panel.h"

#include <QBoxLayout>
#include <QEvent>
#include <QPainter>
#include <QToolButton>

#include "engine/core/printable.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"

namespace assay::gui {
namespace {

void paintCard(QWidget& card, const QWidget* heading) {
  const Theme theme(card.palette());
  QPainter painter(&card);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(blend(theme.background, theme.text, 0.18F));
  painter.setBrush(theme.background);
  painter.drawRoundedRect(QRectF(card.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
  if (heading == nullptr) return;
  painter.fillRect(1, heading->geometry().bottom(), card.width() - 2, 1, theme.grid);
}

}  // namespace

ThemedLabel::ThemedLabel(const QString& text, Tone tone) : tone_(tone) {
  setTextFormat(Qt::PlainText);
  setText(text);
}

void ThemedLabel::setTone(Tone tone) {
  tone_ = tone;
  update();
}

ThemedLabel* ThemedLabel::emphasise(double scale) {
  QFont strong = font();
  strong.setPointSizeF(QFontInfo(strong).pointSizeF() * scale);
  strong.setBold(true);
  setFont(strong);
  return this;
}

ThemedLabel* ThemedLabel::elide() {
  elided_ = true;
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  return this;
}

// Painting it here keeps the colour in step with the system palette, with no palette of its own.
void ThemedLabel::paintEvent(QPaintEvent* /*event*/) {
  const Theme theme(palette());
  const QColor colors[] = {theme.text, theme.mutedText, theme.good, theme.bad};
  QPainter painter(this);
  painter.setPen(colors[static_cast<int>(tone_)]);
  const QRect area = contentsRect();
  const QString shown = toText(printable_lines(text().toStdString()));
  painter.drawText(area, static_cast<int>(alignment()) | (wordWrap() ? Qt::TextWordWrap : 0),
                   elided_ ? fontMetrics().elidedText(shown, Qt::ElideRight, area.width()) : shown);
}

bool ThemedLabel::event(QEvent* event) {
  if (event->type() == QEvent::ToolTip && elided_) {
    const bool cut = fontMetrics().horizontalAdvance(text()) > contentsRect().width();
    setToolTip(cut ? literalToolTip(text()) : QString());
  }
  return QLabel::event(event);
}

ThemedLabel* newCaption(const QString& text) { return new ThemedLabel(text, Tone::Muted); }

ThemedLabel* newNote(const QString& text, Tone tone) {
  auto* label = new ThemedLabel(text, tone);
  label->setWordWrap(true);
  label->setMinimumWidth(1);
  return label;
}

ThemedLabel* newHeading(const QString& text, double scale) {
  ThemedLabel* label = newNote(text, Tone::Normal)->emphasise(scale);
  label->setContentsMargins(0, 8, 0, 0);
  return label;
}

Panel::Panel(const QString& title, QWidget* content, const QWidgetList& tools)
    : body_(new QVBoxLayout(this)), title_(title) {
  body_->setContentsMargins(1, 1, 1, 4);  // Keeps the content off the rounded corners.
  body_->setSpacing(0);
  if (!title.isEmpty()) {
    auto* label = new ThemedLabel(title);
    label->emphasise();
    label->setFixedHeight(label->fontMetrics().height() + 14);
    heading_ = new QHBoxLayout(new QWidget);
    heading_->setContentsMargins(10, 0, 4, 0);
    heading_->setSpacing(4);
    heading_->addWidget(label, 1);
    body_->addWidget(heading_->parentWidget());
  }
  if (content != nullptr) body_->addWidget(content, 1);
  for (QWidget* tool : tools) addTool(tool);
}

void Panel::setHeading(const QString& text) {
  qobject_cast<QLabel*>(heading_->itemAt(0)->widget())->setText(text);
}

void Panel::addTool(QWidget* tool) { heading_->addWidget(tool); }

void Panel::addTool(QAction* action) {
  auto* button = new QToolButton;
  button->setDefaultAction(action);
  button->setAutoRaise(true);
  addTool(button);
}

void Panel::addMenuTool(const QString& text, const QString& help, QMenu* menu) {
  auto* button = new QToolButton;
  button->setText(text + "  ");  // Room for the arrow.
  button->setObjectName(text);
  button->setToolTip(help);
  button->setAutoRaise(true);
  button->setPopupMode(QToolButton::InstantPopup);
  button->setMenu(menu);
  addTool(button);
}

void Panel::paintEvent(QPaintEvent* /*event*/) {
  const QWidget* heading = heading_ != nullptr ? heading_->parentWidget() : nullptr;
  const bool docked = heading != nullptr && heading->parentWidget() != this;
  if (!docked) paintCard(*this, heading);
}

Dock::Dock(Panel* panel) : QDockWidget(panel->title_) {
  setObjectName(panel->title_ + " dock");
  setFeatures(DockWidgetMovable | DockWidgetClosable);
  setTitleBarWidget(panel->heading_->parentWidget());
  setWidget(panel);
}

void Dock::paintEvent(QPaintEvent* /*event*/) { paintCard(*this, titleBarWidget()); }

}  // namespace assay::gui
