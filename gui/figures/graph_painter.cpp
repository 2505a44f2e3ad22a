#include "gui/figures/graph_painter.h"

#include <QPainter>
#include <QPainterPath>

namespace assay::gui {
namespace {

constexpr double kFullTextZoom = 0.6;  // Below it, the small text cannot be read.
constexpr double kAnyTextZoom = 0.3;
constexpr double kArrowLength = 7;
constexpr double kTextInset = 10;
constexpr double kTextLine = 16;

QFont sizedFont(QFont font, int pixels, bool bold = false) {
  font.setPixelSize(pixels);
  font.setBold(bold);
  // Hinted letters keep their widths when scaled, and so run into each other.
  font.setHintingPreference(QFont::PreferNoHinting);
  return font;
}

bool crosses(QPointF from, QPointF to, const QRectF& area) {
  return to.y() >= area.top() && from.y() <= area.bottom() &&
         std::max(from.x(), to.x()) >= area.left() && std::min(from.x(), to.x()) <= area.right();
}

/// Draws as much of `text` as fits, and returns the width that it took.
double drawElided(QPainter& painter, const QRectF& rect, const QString& text,
                  Qt::TextElideMode mode = Qt::ElideRight, Qt::Alignment side = Qt::AlignLeft) {
  const QFontMetricsF metrics(painter.font());
  const QString shown = metrics.elidedText(text, mode, rect.width());
  painter.drawText(rect, static_cast<int>(side | Qt::AlignVCenter) | Qt::TextSingleLine, shown);
  return metrics.horizontalAdvance(shown);
}

void paintRoute(QPainter& painter, const Route& route, const QPen& pen, const QRectF& visible) {
  QPainterPath path;
  for (size_t i = 1; i < route.points.size(); ++i) {
    QPointF from = route.points[i - 1];
    QPointF to = route.points[i];
    if (!crosses(from, to, visible)) continue;
    if (i + 1 == route.points.size()) to.ry() -= kArrowLength - 1;
    if (from.x() == to.x()) {
      from.setY(std::max(from.y(), visible.top()));
      to.setY(std::min(to.y(), visible.bottom()));
    }
    const double middle = (from.y() + to.y()) / 2;
    path.moveTo(from);
    path.cubicTo({from.x(), middle}, {to.x(), middle}, to);
  }
  if (path.isEmpty()) return;
  painter.strokePath(path, pen);
  const QPointF tip = route.points.back();
  const QPointF arrow[] = {tip, tip + QPointF(-4, -kArrowLength), tip + QPointF(4, -kArrowLength)};
  painter.setPen(Qt::NoPen);
  painter.setBrush(pen.color());
  painter.drawPolygon(arrow, std::size(arrow));
}

/// Draws the tag at the right end of `line`, and returns the width that it took.
double paintTag(QPainter& painter, const QRectF& line, const QString& tag, const QColor& color) {
  const double width = QFontMetricsF(painter.font()).horizontalAdvance(tag) + 12;
  const QRectF pill(line.right() - width + 4, line.top() + 1, width, line.height() - 1);
  painter.setPen(Qt::NoPen);
  painter.setBrush(color);
  painter.drawRoundedRect(pill, pill.height() / 2, pill.height() / 2);
  painter.setPen(textOn(color));
  painter.drawText(pill, Qt::AlignCenter, tag);
  return width;
}

void paintFullText(QPainter& painter, const DiagramBox& box, const QRectF& rect, const QString& tag,
                   const Theme& theme) {
  const QFont font = painter.font();
  QRectF line(rect.left() + kTextInset, rect.top() + 3, rect.width() - 2 * kTextInset, kTextLine);
  const Qt::Alignment side = box.node ? Qt::AlignLeft : Qt::AlignHCenter;
  painter.setPen(theme.text);
  painter.setFont(sizedFont(font, 12, true));
  const double titleWidth = drawElided(painter, line, box.title, Qt::ElideRight, side);
  painter.setFont(sizedFont(font, 11));
  if (!box.fused.isEmpty()) {
    QString fused = " + " + box.fused.join(" + ");
    const QRectF rest = line.adjusted(titleWidth, 0, 4, 0);
    const QFontMetricsF metrics(painter.font());
    if (metrics.horizontalAdvance(fused) > rest.width()) fused.replace("Normalization", "Norm");
    if (metrics.horizontalAdvance(fused) > rest.width()) fused.replace("BatchNorm", "BN");
    drawElided(painter, rest, fused);
  }

  line.translate(0, kTextLine);
  painter.setPen(theme.mutedText);
  drawElided(painter, line, box.name, Qt::ElideMiddle, side);

  line.translate(0, kTextLine - 1);
  if (!tag.isEmpty()) {
    painter.setFont(sizedFont(font, 11, true));
    line.setWidth(line.width() - paintTag(painter, line, tag, theme.style(tag).color));
    painter.setFont(sizedFont(font, 11));
  } else if (!box.owner.isEmpty()) {
    const double taken =
        drawElided(painter, line, "in " + box.owner, Qt::ElideRight, Qt::AlignRight);
    line.setWidth(line.width() - taken - kTextInset);
  }
  painter.setPen(theme.text);
  drawElided(painter, line, box.shape, Qt::ElideRight, side);
}

void paintBox(QPainter& painter, const GraphPicture& picture, int index, const Theme& theme,
              double zoom) {
  const DiagramBox& box = picture.diagram->boxes[index];
  const QRectF& rect = picture.diagram->layout.boxes[index];
  const QString tag = picture.tagOf(index);
  const double radius = box.node ? 6 : rect.height() / 2;
  if (tag.isEmpty()) {
    painter.setPen(QPen(theme.line, 1));
    painter.setBrush(box.node ? blend(theme.background, theme.text, 0.04F) : theme.background);
  } else {
    const QColor color = theme.style(tag).color;
    painter.setPen(QPen(color, 1.5, box.problem.isEmpty() ? Qt::SolidLine : Qt::DashLine));
    painter.setBrush(theme.tint(color));
  }
  painter.drawRoundedRect(rect, radius, radius);
  if (picture.selectedBox == index) {
    painter.setPen(QPen(theme.selection, 2 / std::min(zoom, 1.0)));
    painter.setBrush(Qt::NoBrush);
    painter.drawRoundedRect(rect.adjusted(-3, -3, 3, 3), radius + 3, radius + 3);
  }

  if (zoom >= kFullTextZoom) {
    paintFullText(painter, box, rect, tag, theme);
    return;
  }
  painter.setPen(theme.text);
  painter.setFont(sizedFont(painter.font(), 26));
  const QString label = box.problem.isEmpty() ? box.title + ' ' + tag : "✕ " + box.title;
  drawElided(painter, rect.adjusted(4, 0, -4, 0), label.trimmed(), Qt::ElideRight,
             Qt::AlignHCenter);
}

}  // namespace

QString GraphPicture::tagOf(int box) const {
  const DiagramBox& drawn = diagram->boxes[box];
  if (!drawn.problem.isEmpty()) return "unsupported";
  const auto tag = drawn.node ? tags.find(*drawn.node) : tags.end();
  return tag == tags.end() ? QString() : tag->second;
}

void paintGraph(QPainter& painter, const GraphPicture& picture, const Theme& theme,
                const QRectF& visible, double zoom) {
  painter.save();
  if (zoom < kAnyTextZoom) {
    const QTransform toDevice = painter.transform();
    painter.resetTransform();
    paintGraphOutline(painter, picture, theme, toDevice, visible);
    painter.restore();
    return;
  }
  painter.setRenderHint(QPainter::Antialiasing);
  const GraphLayout& layout = picture.diagram->layout;
  const QRectF near = visible.adjusted(-kTextInset, -kTextInset, kTextInset, kTextInset);
  for (const bool selected : {false, true}) {
    const QPen pen(selected ? theme.selection : theme.line, (selected ? 1.6 : 1.2));
    for (const Route& route : layout.routes) {
      const bool touches =
          picture.selectedBox == route.edge.from || picture.selectedBox == route.edge.to;
      if (touches == selected) paintRoute(painter, route, pen, near);
    }
  }
  for (int box = 0; box < std::ssize(layout.boxes); ++box) {
    if (layout.boxes[box].intersects(near)) paintBox(painter, picture, box, theme, zoom);
  }
  painter.restore();
}

void paintGraphOutline(QPainter& painter, const GraphPicture& picture, const Theme& theme,
                       const QTransform& toDevice, const QRectF& visible) {
  const GraphLayout& layout = picture.diagram->layout;
  QList<QLineF> lines;
  for (const Route& route : layout.routes) {
    for (size_t i = 1; i < route.points.size(); ++i) {
      if (!crosses(route.points[i - 1], route.points[i], visible)) continue;
      lines << toDevice.map(QLineF(route.points[i - 1], route.points[i]));
    }
  }
  painter.setPen(QPen(theme.neutral, 0));
  painter.drawLines(lines);

  const auto block = [&](int box) {
    const QRectF rect = toDevice.mapRect(layout.boxes[box]);
    return QRectF(rect.topLeft(), rect.size().expandedTo({2, 1}));
  };
  // Tagged boxes go last, so that they show where many share a pixel.
  std::map<QString, QList<QRectF>> blocksByTag;
  for (int box = 0; box < std::ssize(layout.boxes); ++box) {
    if (layout.boxes[box].intersects(visible)) blocksByTag[picture.tagOf(box)] << block(box);
  }
  for (const auto& [tag, blocks] : blocksByTag) {
    const QColor color = tag.isEmpty() ? theme.neutral : theme.style(tag).color;
    for (const QRectF& rect : blocks) painter.fillRect(rect, color);
  }
  if (picture.selectedBox) {
    painter.setPen(QPen(theme.selection, 1.5));
    painter.setBrush(Qt::NoBrush);
    painter.drawRect(block(*picture.selectedBox).adjusted(-1, -1, 1, 1));
  }
}

}  // namespace assay::gui
