#include "gui/figures/graph_legend.h"

#include <QPainter>

namespace assay::gui {

GraphLegend::GraphLegend(GraphCanvas& canvas, QWidget* parent) : QWidget(parent), canvas_(canvas) {
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  connect(&canvas, &GraphCanvas::pictureChanged, this, qOverload<>(&QWidget::update));
}

QSize GraphLegend::sizeHint() const { return {0, fontMetrics().height() + 12}; }

void GraphLegend::paintEvent(QPaintEvent* /*event*/) {
  const GraphPicture& picture = canvas_.picture();
  if (!picture.diagram) return;
  std::map<QString, int> counts;
  for (int box = 0; box < std::ssize(picture.diagram->boxes); ++box) {
    if (picture.diagram->boxes[box].node) ++counts[picture.tagOf(box)];
  }

  const Theme theme(palette());
  QPainter painter(this);
  painter.setPen(theme.grid);
  painter.drawLine(0, 0, width(), 0);
  painter.setRenderHint(QPainter::Antialiasing);
  constexpr int kSwatch = 11;
  int left = kSwatch;
  const auto entry = [&](const QString& label, int count, const QColor& color) {
    painter.setPen(Qt::NoPen);
    painter.setBrush(color);
    painter.drawRoundedRect(left, (height() - kSwatch + 1) / 2, kSwatch, kSwatch, 3, 3);
    left += kSwatch + 5;
    const QString text = QString("%1 (%2)").arg(label, QString::number(count));
    painter.setPen(theme.text);
    painter.drawText(QRect(left, 1, width(), height()), Qt::AlignVCenter, text);
    left += fontMetrics().horizontalAdvance(text) + 14;
  };
  for (const auto& [tag, count] : counts) {
    if (!tag.isEmpty()) entry(tag, count, theme.style(tag).color);
  }
  if (counts.contains({})) {
    entry(picture.tags.empty() ? "not analysed" : "no choice", counts[{}], theme.neutral);
  }
}

}  // namespace assay::gui
