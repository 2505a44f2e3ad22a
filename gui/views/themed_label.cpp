#include "gui/views/themed_label.h"

#include <QEvent>
#include <QPainter>

#include "assay/core/printable.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"

namespace assay::gui {

ThemedLabel::ThemedLabel(const QString& text, Tone tone) : tone_(tone) {
  setTextFormat(Qt::PlainText);
  setText(text);
}

void ThemedLabel::setTone(Tone tone) {
  tone_ = tone;
  update();
}

void ThemedLabel::emphasise(double scale) {
  QFont strong = font();
  strong.setPointSizeF(QFontInfo(strong).pointSizeF() * scale);
  strong.setBold(true);
  setFont(strong);
}

void ThemedLabel::elide() {
  elided_ = true;
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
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

}  // namespace assay::gui
