#include "gui/figures/graph_picture.h"

#include <QPainter>
#include <QPainterPath>
#include <algorithm>
#include <span>
#include <utility>

#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

std::span<const NodeId> nodesOf(const DiagramBox& box) {
  if (box.isGroup()) return box.members;
  return box.node ? std::span(&*box.node, 1) : std::span<const NodeId>();
}

constexpr double kFullTextZoom = 0.6;  // Below it, the small text cannot be read.
constexpr double kAnyTextZoom = 0.3;   // Below it, a graph is only its outline.
constexpr double kBoxOverhang = 16;    // Of its flag, its ring and an arrow.
constexpr double kArrowLength = 7;
constexpr double kTextInset = 10;
constexpr double kTextLine = 16;
constexpr double kFaintOpacity = 0.3;
constexpr int kPalestOutline = 185;

constexpr int kMostCurvedRoutes = 150;
constexpr size_t kRememberedLines = 1021;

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

bool crosses(const Route& route, const QRectF& area) {
  const auto seen = [&](QPointF from, QPointF to) { return crosses(from, to, area); };
  return std::ranges::adjacent_find(route.points, seen) != route.points.end();
}

/// The part of `line` between the sides of `area`.
QLineF clippedTo(const QRectF& area, const QLineF& line) {
  if (line.dx() == 0) return line;
  const auto within = [&](QPointF end) {
    return line.pointAt((std::clamp(end.x(), area.left(), area.right()) - line.x1()) / line.dx());
  };
  return {within(line.p1()), within(line.p2())};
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

void paintFullText(QPainter& painter, const DiagramBox& box, const QRectF& rect,
                   const BoxBadge& badge, const Theme& theme) {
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
  QRectF nameLine = line;
  if (box.macs > 0) {
    const QString macs = countText(box.macs) + " MACs";
    nameLine.setWidth(
        line.width() - 6 -
        drawElided(painter, line.adjusted(0, 0, 3, 0), macs, Qt::ElideRight, Qt::AlignRight));
  }
  const QString name = box.isGroup() ? pluralText(std::ssize(box.members), "kernel") : box.name;
  // The end of a scoped name tells it from its neighbours'.
  drawElided(painter, nameLine, name, box.scopes.isEmpty() ? Qt::ElideMiddle : Qt::ElideLeft, side);

  line.translate(0, kTextLine - 1);
  if (!badge.text.isEmpty()) {
    painter.setFont(sizedFont(font, 11, true));
    line.setWidth(line.width() - paintTag(painter, line, badge.text, badge.color));
    painter.setFont(sizedFont(font, 11));
  } else if (!box.owner.isEmpty()) {
    const double taken = drawElided(painter, line, box.untaken ? "not taken" : "in " + box.owner,
                                    Qt::ElideRight, Qt::AlignRight);
    line.setWidth(line.width() - taken - kTextInset);
  }
  painter.setPen(theme.text);
  drawElided(painter, line, box.shape, Qt::ElideRight, side);
}

void paintBox(QPainter& painter, const GraphPicture& picture, int index, const Theme& theme,
              double zoom) {
  const DiagramBox& box = picture.diagram->boxes[index];
  const QRectF& rect = picture.diagram->layout.boxes[index];
  const BoxBadge badge = picture.badgeOf(index, theme);
  const double radius = box.node ? 6 : rect.height() / 2;
  painter.setOpacity(picture.foundBoxes && !picture.foundBoxes->contains(index) ? kFaintOpacity
                                                                                : 1);
  if (badge.text.isEmpty()) {
    painter.setPen(QPen(theme.line, 1, box.untaken ? Qt::DotLine : Qt::SolidLine));
    painter.setBrush(box.node && !box.untaken ? blend(theme.background, theme.text, 0.04F)
                                              : theme.background);
  } else {
    // The scale's yellow would vanish on white.
    const bool pale = !theme.dark && qGray(badge.color.rgb()) > kPalestOutline;
    painter.setPen(QPen(pale ? badge.color.darker(125) : badge.color, 1.5,
                        box.problem.isEmpty() ? Qt::SolidLine : Qt::DashLine));
    painter.setBrush(theme.tint(badge.color));
  }
  if (box.isGroup()) painter.drawRoundedRect(rect.translated(5, 5), radius, radius);
  painter.drawRoundedRect(rect, radius, radius);
  if (picture.selectedBox == index) {
    painter.setPen(QPen(theme.selection, 2 / std::min(zoom, 1.0)));
    painter.setBrush(Qt::NoBrush);
    painter.drawRoundedRect(rect.adjusted(-3, -3, 3, 3), radius + 3, radius + 3);
  }
  if (const QString note = picture.noteOf(index); !note.isEmpty()) {
    painter.setFont(sizedFont(painter.font(), 10, true));
    paintTag(painter, QRectF(rect.left(), rect.top() - 11, rect.width() - kTextInset, 15), note,
             theme.selection);
  }

  if (zoom >= kFullTextZoom) {
    paintFullText(painter, box, rect, badge, theme);
    return;
  }
  painter.setPen(theme.text);
  painter.setFont(sizedFont(painter.font(), 26));
  const QString label = box.problem.isEmpty() ? box.title + ' ' + badge.text : "✕ " + box.title;
  drawElided(painter, rect.adjusted(4, 0, -4, 0), label.trimmed(), Qt::ElideRight,
             Qt::AlignHCenter);
}

/// A line that lands on the same pixels as a recent one is left out.
void paintPlainRoutes(QPainter& painter, const GraphLayout& layout, const QColor& color,
                      const QTransform& toDevice, const QRectF& visible) {
  QList<QLineF> lines;
  std::vector<QLine> seen(kRememberedLines);
  for (const Route& route : layout.routes) {
    for (size_t i = 1; i < route.points.size(); ++i) {
      if (!crosses(route.points[i - 1], route.points[i], visible)) continue;
      const QLineF line = toDevice.map(clippedTo(visible, {route.points[i - 1], route.points[i]}));
      const QLine whole = line.toLine();
      QLine& last =
          seen[qHashMulti(0, whole.x1(), whole.y1(), whole.x2(), whole.y2()) % seen.size()];
      if (std::exchange(last, whole) != whole) lines << line;
    }
  }
  painter.save();
  painter.resetTransform();
  painter.setRenderHint(QPainter::Antialiasing, false);
  painter.setPen(QPen(color, 0));
  painter.drawLines(lines);
  painter.restore();
}

void paintCurvedRoutes(QPainter& painter, const GraphPicture& picture, const Theme& theme,
                       const QRectF& visible) {
  for (const bool selected : {false, true}) {
    const QPen pen(selected ? theme.selection : theme.line, (selected ? 1.6 : 1.2));
    for (const Route& route : picture.diagram->layout.routes) {
      const bool touches =
          picture.selectedBox == route.edge.from || picture.selectedBox == route.edge.to;
      if (touches == selected && crosses(route, visible)) paintRoute(painter, route, pen, visible);
    }
  }
}

}  // namespace

QString GraphPicture::tagOf(int box) const {
  const DiagramBox& drawn = diagram->boxes[box];
  if (!drawn.problem.isEmpty()) return "unsupported";
  QString common;
  for (const NodeId node : nodesOf(drawn)) {
    const auto tag = tags.find(node);
    if (tag == tags.end()) continue;
    if (!common.isEmpty() && common != tag->second) return "mixed";
    common = tag->second;
  }
  return common;
}

BoxBadge GraphPicture::badgeOf(int box, const Theme& theme) const {
  const DiagramBox& drawn = diagram->boxes[box];
  if (!marks.scale || !drawn.problem.isEmpty()) {
    const QString tag = tagOf(box);
    return tag.isEmpty() ? BoxBadge() : BoxBadge{tag, theme.style(tag).color};
  }
  const GraphScale::Reading* highest = nullptr;
  for (const NodeId node : nodesOf(drawn)) {
    const auto found = marks.scale->readings.find(node);
    if (found == marks.scale->readings.end()) continue;
    if (highest == nullptr || found->second.share > highest->share) highest = &found->second;
  }
  if (highest == nullptr) return {};
  return {drawn.isGroup() ? "≤ " + highest->text : highest->text, theme.heat(highest->share)};
}

QString GraphPicture::noteOf(int box) const {
  const DiagramBox& drawn = diagram->boxes[box];
  const auto noted = std::ranges::count_if(
      nodesOf(drawn), [this](NodeId node) { return marks.notes.contains(node); });
  if (noted == 0) return {};
  return drawn.isGroup() ? QString("%1 marked").arg(noted) : marks.notes.at(*drawn.node);
}

QStringList GraphPicture::detailsOf(int box) const {
  QStringList lines;
  if (diagram->boxes[box].isGroup()) return lines;
  for (const auto& [node, detail] : marks.details) {
    if (node < std::ssize(diagram->boxOfNode) && diagram->boxOfNode[node] == box) lines << detail;
  }
  return lines;
}

EdgeLook edgeLookFor(const GraphLayout& layout, const QRectF& visible) {
  const auto inView = std::ranges::count_if(
      layout.routes, [&](const Route& route) { return crosses(route, visible); });
  return inView > kMostCurvedRoutes ? EdgeLook::Plain : EdgeLook::Curved;
}

void paintGraph(QPainter& painter, const GraphPicture& picture, const Theme& theme,
                const QRectF& visible, double zoom, EdgeLook edges) {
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
  const QRectF near = visible.adjusted(-kBoxOverhang, -kBoxOverhang, kBoxOverhang, kBoxOverhang);
  if (edges == EdgeLook::Plain) {
    paintPlainRoutes(painter, layout, theme.line, QTransform(painter.transform()), near);
  } else {
    paintCurvedRoutes(painter, picture, theme, near);
  }
  for (int box = 0; box < std::ssize(layout.boxes); ++box) {
    if (layout.boxes[box].intersects(near)) paintBox(painter, picture, box, theme, zoom);
  }
  painter.restore();
}

void paintTagKey(QPainter& painter, const GraphPicture& picture, const Theme& theme,
                 const QRect& line, const QString& untagged) {
  std::map<QString, int> counts;
  for (int box = 0; box < std::ssize(picture.diagram->boxes); ++box) {
    const DiagramBox& drawn = picture.diagram->boxes[box];
    if (drawn.node && !drawn.isGroup()) ++counts[picture.tagOf(box)];
    for (const NodeId id : drawn.members)
      ++counts[picture.tags.contains(id) ? picture.tags.at(id) : ""];
  }
  // The untagged come first in the map, and last in the key.
  std::vector<std::pair<QString, int>> entries(counts.upper_bound({}), counts.end());
  if (counts.contains({}) && !untagged.isEmpty()) entries.emplace_back(untagged, counts[{}]);
  const auto widthOf = [&](const QString& text) {
    return kKeySwatch + 19 + painter.fontMetrics().horizontalAdvance(text);
  };
  int needed = 0;
  for (const auto& [label, count] : entries) needed += widthOf(label + QString(" (%1)").arg(count));

  QRect room = line;
  for (const auto& [label, count] : entries) {
    const QString text =
        needed - kKeySwatch <= line.width() ? label + QString(" (%1)").arg(count) : label;
    painter.setPen(Qt::NoPen);
    painter.setBrush(label == untagged ? theme.neutral : theme.style(label).color);
    painter.drawRoundedRect(room.left(), room.center().y() - kKeySwatch / 2, kKeySwatch, kKeySwatch,
                            3, 3);
    painter.setPen(theme.text);
    painter.drawText(room.adjusted(kKeySwatch + 5, 0, 0, 0), Qt::AlignVCenter, text);
    room.setLeft(room.left() + widthOf(text));
  }
}

void paintGraphOutline(QPainter& painter, const GraphPicture& picture, const Theme& theme,
                       const QTransform& toDevice, const QRectF& visible) {
  const GraphLayout& layout = picture.diagram->layout;
  paintPlainRoutes(painter, layout, theme.neutral, toDevice, visible);

  const auto block = [&](int box) {
    const QRectF rect = toDevice.mapRect(layout.boxes[box]);
    return QRectF(rect.topLeft(), rect.size().expandedTo({2, 1}));
  };
  // Coloured boxes go last, so that they show where many share a pixel.
  std::vector<std::pair<QRectF, QColor>> coloured;
  QList<QRectF> noted;
  for (int box = 0; box < std::ssize(layout.boxes); ++box) {
    if (!layout.boxes[box].intersects(visible)) continue;
    const bool faint = picture.foundBoxes && !picture.foundBoxes->contains(box);
    QColor color = faint ? QColor() : picture.badgeOf(box, theme).color;
    if (picture.foundBoxes && !faint && !color.isValid()) color = theme.mutedText;
    if (color.isValid()) {
      coloured.emplace_back(block(box), color);
    } else {
      painter.fillRect(block(box), faint ? theme.grid : theme.neutral);
    }
    if (!picture.marks.notes.empty() && !picture.noteOf(box).isEmpty()) noted << block(box);
  }
  for (const auto& [rect, color] : coloured) painter.fillRect(rect, color);
  for (const QRectF& rect : noted) {
    painter.fillRect(QRectF(rect.topRight() - QPointF(3, 1), QSizeF(4, 4)), theme.selection);
  }
  if (picture.selectedBox) {
    painter.setPen(QPen(theme.selection, 1.5));
    painter.setBrush(Qt::NoBrush);
    painter.drawRect(block(*picture.selectedBox).adjusted(-1, -1, 1, 1));
  }
}

}  // namespace assay::gui
