#include "gui/views/conv/time_bar_delegate.h"

#include <QApplication>
#include <QPainter>

#include "gui/figures/palette.h"
#include "gui/models/layer_table_model.h"

namespace assay::gui {
namespace {

constexpr int kTimeBarHeight = 4;
constexpr int kTimeCellMargin = 4;
constexpr double kMarkFontScale = 0.8;

// A bar that is off the scale ends in an arrow.
void paintTimeBar(QPainter& painter, const QRectF& track, double length, const QColor& color) {
  QRectF bar = track;
  bar.setWidth(length > 1 ? track.width() - 2 * kTimeBarHeight : track.width() * length);
  painter.fillRect(bar, color);
  if (length <= 1) return;
  painter.setPen(Qt::NoPen);
  painter.setBrush(color);
  painter.drawPolygon(QPolygonF({bar.topRight() - QPointF(0, 2), bar.bottomRight() + QPointF(0, 2),
                                 QPointF(track.right(), track.center().y())}));
}

// From `left` rightwards.
void paintMarks(QPainter& painter, const QString& marks, double left, const QRectF& line,
                const Theme& theme) {
  QFont small = painter.font();
  small.setBold(true);
  small.setPointSizeF(QFontInfo(small).pointSizeF() * kMarkFontScale);
  painter.setFont(small);
  const double side = QFontMetricsF(small).height();
  QRectF badge(left, line.center().y() - side / 2, side * 0.9, side);
  for (const QChar mark : marks) {
    painter.setPen(Qt::NoPen);
    painter.setBrush(blend(theme.background, theme.text, 0.16F));
    painter.drawRoundedRect(badge, 3, 3);
    painter.setPen(theme.text);
    painter.drawText(badge, Qt::AlignCenter, mark);
    badge.translate(badge.width() + 1, 0);
  }
}

}  // namespace

TimeBarDelegate::TimeBarDelegate(QString style, QObject* parent)
    : QStyledItemDelegate(parent), style_(std::move(style)) {}

void TimeBarDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option,
                            const QModelIndex& index) const {
  QApplication::style()->drawPrimitive(QStyle::PE_PanelItemViewItem, &option, painter,
                                       option.widget);
  const Theme theme(option.palette);
  const QRectF room = option.rect.adjusted(kTimeCellMargin, 1, -kTimeCellMargin, -3);
  const QRectF line = room.adjusted(0, 0, 0, -kTimeBarHeight);
  const bool chosen = index.data(LayerTableModel::ChosenRole).toBool();
  const QVariant length = index.data(LayerTableModel::BarRole);
  painter->save();
  painter->setClipRect(option.rect);
  painter->setRenderHint(QPainter::Antialiasing);
  if (length.isValid()) {
    paintTimeBar(*painter, QRectF(line.bottomLeft(), room.bottomRight()), length.toDouble(),
                 theme.style(style_).color);
  }
  QFont font = option.font;
  font.setBold(chosen);
  painter->setFont(font);
  painter->setPen(chosen ? theme.text : theme.mutedText);
  const QString text = index.data().toString();
  painter->drawText(line, Qt::AlignLeft | Qt::AlignVCenter, text);
  paintMarks(*painter, (chosen ? "✓" : "") + index.data(LayerTableModel::MarksRole).toString(),
             line.left() + QFontMetricsF(font).horizontalAdvance(text) + kTimeCellMargin, line,
             theme);
  painter->restore();
}

}  // namespace assay::gui
