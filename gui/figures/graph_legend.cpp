#include "gui/figures/graph_legend.h"

#include <QPainter>
#include <algorithm>

namespace assay::gui {

namespace {

constexpr int kSwatch = 11;
constexpr int kLongestScale = 140;
constexpr int kScaleStops = 12;

void paintScale(QPainter& painter, const GraphScale& scale, const Theme& theme, QRect room) {
  const QString start = scale.title + "   " + scale.least + ' ';
  const QString end = ' ' + scale.most;
  room.adjust(kSwatch, 1, -kSwatch, 0);
  painter.setPen(theme.text);
  painter.drawText(room, Qt::AlignVCenter, start);
  room.setLeft(room.left() + painter.fontMetrics().horizontalAdvance(start));
  const int length = std::clamp(room.width() - painter.fontMetrics().horizontalAdvance(end),
                                kSwatch, kLongestScale);
  QLinearGradient ramp(room.left(), 0, room.left() + length, 0);
  for (int stop = 0; stop <= kScaleStops; ++stop) {
    ramp.setColorAt(1.0 * stop / kScaleStops, theme.heat(1.0 * stop / kScaleStops));
  }
  painter.fillRect(QRect(room.left(), room.center().y() - kSwatch / 2, length, kSwatch), ramp);
  painter.drawText(room.adjusted(length, 0, kSwatch, 0), Qt::AlignVCenter, end);
}

}  // namespace

GraphLegend::GraphLegend(GraphCanvas& canvas, QWidget* parent) : QWidget(parent), canvas_(canvas) {
  setAccessibleName("Legend of the graph");
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  connect(&canvas, &GraphCanvas::pictureChanged, this, qOverload<>(&QWidget::update));
}

QSize GraphLegend::sizeHint() const { return {0, fontMetrics().height() + 12}; }

void GraphLegend::paintEvent(QPaintEvent* /*event*/) {
  const GraphPicture& picture = canvas_.picture();
  if (!picture.diagram) return;
  // Kernels are counted, whether or not they are folded into a group.
  std::map<QString, int> counts;
  for (int box = 0; box < std::ssize(picture.diagram->boxes); ++box) {
    const DiagramBox& drawn = picture.diagram->boxes[box];
    if (drawn.node && !drawn.isGroup()) ++counts[picture.tagOf(box)];
    for (const NodeId member : drawn.members) {
      const auto tag = picture.tags.find(member);
      ++counts[tag == picture.tags.end() ? QString() : tag->second];
    }
  }

  const Theme theme(palette());
  QPainter painter(this);
  painter.setPen(theme.grid);
  painter.drawLine(0, 0, width(), 0);
  painter.setRenderHint(QPainter::Antialiasing);
  if (picture.marks.scale) return paintScale(painter, *picture.marks.scale, theme, rect());
  const QString untagged = picture.tags.empty() ? "not analysed" : "no choice";
  int needed = 0;
  for (const auto& [tag, count] : counts) {
    needed += fontMetrics().horizontalAdvance(
                  QString("%1 (%2)").arg(tag.isEmpty() ? untagged : tag).arg(count)) +
              kSwatch + 19;
  }
  const bool counted = needed <= width();
  int left = kSwatch;
  const auto entry = [&](const QString& label, int count, const QColor& color) {
    painter.setPen(Qt::NoPen);
    painter.setBrush(color);
    painter.drawRoundedRect(left, (height() - kSwatch + 1) / 2, kSwatch, kSwatch, 3, 3);
    left += kSwatch + 5;
    const QString text = counted ? QString("%1 (%2)").arg(label, QString::number(count)) : label;
    painter.setPen(theme.text);
    painter.drawText(QRect(left, 1, width(), height()), Qt::AlignVCenter, text);
    left += fontMetrics().horizontalAdvance(text) + 14;
  };
  for (const auto& [tag, count] : counts) {
    if (!tag.isEmpty()) entry(tag, count, theme.style(tag).color);
  }
  if (counts.contains({})) {
    entry(untagged, counts[{}], theme.neutral);
  }
}

}  // namespace assay::gui
