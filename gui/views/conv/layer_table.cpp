#include "gui/views/conv/layer_table.h"

#include <QApplication>
#include <QBoxLayout>
#include <QEvent>
#include <QHeaderView>
#include <QPainter>
#include <QStyledItemDelegate>
#include <algorithm>

#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"
#include "gui/models/layer_table_model.h"
#include "gui/views/board_parts.h"
#include "gui/views/panel.h"
#include "gui/views/table_view.h"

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

/// Draws one algorithm's column of a LayerTableModel: the time over a bar, and the picks' marks.
class TimeBarDelegate : public QStyledItemDelegate {
 public:
  /// `style` names the algorithm, as Theme::style() takes it.
  TimeBarDelegate(QString style, QObject* parent)
      : QStyledItemDelegate(parent), style_(std::move(style)) {}

  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override {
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

 private:
  QString style_;
};

// In widths of a digit.
constexpr int kRegretColumnChars = 7;
constexpr int kTimeColumnChars = 15;  // A bold time and four marks.
constexpr int kLayerNameChars = 22;   // Beyond this the bars get the room.
constexpr int kShortestNameChars = 15;

}  // namespace

LayerTable::LayerTable() : Panel("Time by layer") {
  table_->horizontalHeader()->setStretchLastSection(true);
  for (const ConvolutionAlgorithm algorithm : convolution_algorithms()) {
    table_->setItemDelegateForColumn(
        model_->columnOf(algorithm),
        new TimeBarDelegate(toText(kConvolutionAlgorithmNames.name(algorithm)), this));
  }
  body().addWidget(table_, 1);
  tintSelection();

  QString key = "✓ chosen";
  for (const auto& [chooser, name] : kConvChooserNames.entries) {
    const QString title =
        chooser == ConvChooser::CostModel ? "predicted" : toText(title_of(chooser));
    key += QString("    %1 %2").arg(markOf(chooser), title);
  }
  addTool(newCaption(key + ' '));
}

void LayerTable::setResult(std::shared_ptr<const ConvResult> result) {
  const QSignalBlocker quiet(table_);
  model_->setResult(std::move(result));
}

void LayerTable::resizeEvent(QResizeEvent* /*event*/) {
  const int digit = fontMetrics().horizontalAdvance('0');
  int room = table_->width() - style()->pixelMetric(QStyle::PM_ScrollBarExtent);
  const std::vector<ConvolutionAlgorithm> algorithms = convolution_algorithms();
  // The regrets are in the inspector too, so they give way first.
  const bool cramped =
      room / digit < kShortestNameChars + kTimeColumnChars * std::ssize(algorithms) +
                         kRegretColumnChars * std::ssize(kConvChooserNames.entries);
  for (const auto& [chooser, name] : kConvChooserNames.entries) {
    table_->setColumnHidden(model_->columnOf(chooser), cramped);
    table_->setColumnWidth(model_->columnOf(chooser), kRegretColumnChars * digit);
    if (!cramped) room -= kRegretColumnChars * digit;
  }
  const int each = std::max(kTimeColumnChars * digit,
                            (room - kLayerNameChars * digit) / static_cast<int>(algorithms.size()));
  for (const ConvolutionAlgorithm algorithm : algorithms) {
    table_->setColumnWidth(model_->columnOf(algorithm), each);
    room -= each;
  }
  table_->setColumnWidth(0, std::max(kShortestNameChars * digit, room));
}

void LayerTable::changeEvent(QEvent* event) {
  if (event->type() == QEvent::PaletteChange) tintSelection();
}

// The usual highlight would drown the bars' colours.
void LayerTable::tintSelection() {
  const Theme theme(palette());
  QPalette tinted;
  tinted.setColor(QPalette::Highlight,
                  blend(theme.background, palette().color(QPalette::Highlight), 0.25F));
  tinted.setColor(QPalette::HighlightedText, theme.text);
  table_->setPalette(tinted);
}

}  // namespace assay::gui
