#include "gui/figures/graph_painter.h"

#include <QPainter>
#include <QPainterPath>
#include <algorithm>
#include <utility>

#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

constexpr double kFullTextZoom = 0.6;  // Below it, the small text cannot be read.
constexpr double kAnyTextZoom = 0.3;   // Below it, a graph is only its outline.
constexpr double kBoxOverhang = 16;    // Of its flag, its ring and an arrow.
constexpr double kArrowLength = 7;
constexpr double kTextInset = 10;
constexpr double kTextLine = 16;
constexpr float kFaintOpacity = 0.35F;
constexpr int kPalestOutline = 185;
constexpr double kStackOffset = 4;   // Of the box that peeps out behind a folded block.
constexpr double kRegionMargin = 6;  // Less than half the gap between boxes that are side by side.
constexpr double kBlockStripHeight = 12;
constexpr double kWidestCellGap = 6;
constexpr double kLeastPartedSlice = 6;  // A line between narrower slices would hide their colour.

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

/// The part of the route that is in view, up to its arrowhead.
QPainterPath curveOf(const Route& route, const QRectF& visible) {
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
  return path;
}

void paintRoute(QPainter& painter, const Route& route, const QPen& pen, const QRectF& visible) {
  const QPainterPath path = curveOf(route, visible);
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

QString titleOf(const DiagramBox& box) { return box.block ? "▸ " + box.title : box.title; }

QString copiesText(const DiagramBox& box) {
  return box.copies > 1 ? QString(" ×%1").arg(box.copies) : QString();
}

void paintFullText(QPainter& painter, const DiagramBox& box, const QRectF& rect,
                   const BoxBadge& badge, const Theme& theme) {
  const QFont font = painter.font();
  QRectF line(rect.left() + kTextInset, rect.top() + 3, rect.width() - 2 * kTextInset, kTextLine);
  const Qt::Alignment side = box.node ? Qt::AlignLeft : Qt::AlignHCenter;
  painter.setPen(theme.text);
  painter.setFont(sizedFont(font, 12, true));
  const double titleWidth = drawElided(painter, line, titleOf(box), Qt::ElideRight, side);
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
  // The end of a scoped name tells it from its neighbours'.
  drawElided(painter, nameLine, box.name, box.scopes.isEmpty() ? Qt::ElideMiddle : Qt::ElideLeft,
             side);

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

QRectF stripRect(const QRectF& box) {
  return {box.left() + kTextInset, box.bottom() - 5 - kBlockStripHeight,
          box.width() - 2 * kTextInset, kBlockStripHeight};
}

/// A cell for each copy, and in it a slice for each kernel. In a comparison a slice that differs
/// has the other plan's colour in its lower half, and the rest are faint.
void paintStrip(QPainter& painter, const std::vector<StripSlice>& slices, int copies,
                bool comparing, const QRectF& strip, const Theme& theme) {
  const double gap = std::min(strip.width() / copies / 8, kWidestCellGap);
  const double cell = (strip.width() + gap) / copies - gap;
  QList<QLineF> partings;
  painter.save();
  // Smoothed edges would leave a seam between every two slices.
  painter.setRenderHint(QPainter::Antialiasing, false);
  for (const StripSlice& slice : slices) {
    const QRectF rect(strip.left() + slice.copy * (cell + gap) + slice.from * cell, strip.top(),
                      (slice.to - slice.from) * cell, strip.height());
    if (slice.from > 0 && rect.width() >= kLeastPartedSlice) {
      partings << QLineF(rect.topLeft(), rect.bottomLeft());
    }
    QColor color = slice.color.isValid() ? slice.color : theme.neutral;
    if (comparing && !slice.otherColor.isValid()) color = blend(theme.background, color, 0.25F);
    painter.fillRect(rect, color);
    if (!slice.otherColor.isValid()) continue;
    painter.fillRect(rect.adjusted(0, rect.height() / 2, 0, 0), slice.otherColor);
  }
  QColor parting = theme.background;
  parting.setAlphaF(0.4F);
  painter.setPen(QPen(parting, 0));
  painter.drawLines(partings);
  painter.restore();
}

void paintGroupText(QPainter& painter, const GraphPicture& picture, int index,
                    const BoxBadge& badge, const Theme& theme) {
  const DiagramBox& box = picture.diagram->boxes[index];
  const QRectF& rect = picture.diagram->layout.boxes[index];
  const QFont font = painter.font();
  const QRectF top(rect.left() + kTextInset, rect.top() + 4, rect.width() - 2 * kTextInset,
                   kTextLine);
  QRectF line = top;
  painter.setFont(sizedFont(font, 11, true));
  // The strip says "mixed" better than the word does.
  if (!badge.text.isEmpty() && badge.text != "mixed") {
    line.setWidth(line.width() - paintTag(painter, line, badge.text, badge.color));
  }
  painter.setPen(theme.text);
  painter.setFont(sizedFont(font, 12, true));
  const QString copies = copiesText(box);
  const double copiesWidth = QFontMetricsF(painter.font()).horizontalAdvance(copies);
  const double titleWidth = drawElided(painter, line.adjusted(0, 0, -copiesWidth, 0), titleOf(box));
  drawElided(painter, line.adjusted(titleWidth, 0, kTextInset, 0), copies);

  line = top.translated(0, kTextLine - 1);
  painter.setFont(sizedFont(font, 11));
  const double shapeWidth = drawElided(painter, line, box.shape);
  line.adjust(shapeWidth + 6, 0, 3, 0);
  const std::vector<StripSlice> slices = picture.stripOf(index, theme);
  const QString kernels = pluralText(std::ssize(box.members), "kernel");
  const QString macs = box.macs > 0 ? countText(box.macs) + " MACs" : kernels;
  painter.setPen(theme.mutedText);
  if (slices.empty()) {
    drawElided(painter, top.translated(0, 2 * kTextLine - 2), kernels);
    return;
  }
  for (const QString& size : {box.macs > 0 ? kernels + ", " + macs : kernels, macs}) {
    if (QFontMetricsF(painter.font()).horizontalAdvance(size) > line.width()) continue;
    drawElided(painter, line, size, Qt::ElideRight, Qt::AlignRight);
    break;
  }
  paintStrip(painter, slices, box.copies, picture.differencesIn(index) > 0, stripRect(rect), theme);
}

/// On the box's top edge: what converting for it costs on the left, and its note on the right.
void paintFlags(QPainter& painter, const GraphPicture& picture, int index, const Theme& theme) {
  const QRectF& rect = picture.diagram->layout.boxes[index];
  const QRectF edge(rect.left(), rect.top() - 11, rect.width() - kTextInset, 15);
  painter.setFont(sizedFont(painter.font(), 10, true));
  if (const BoxBadge note = picture.noteOf(index, theme); !note.text.isEmpty()) {
    paintTag(painter, edge, note.text, note.color);
  }
  const std::vector<ConversionMark> conversions = picture.conversionsOf(index);
  if (conversions.empty()) return;
  const QString cost = "⇄ " + durationText(totalMs(conversions));
  const QRectF pill(edge.left() + 6, edge.top(),
                    QFontMetricsF(painter.font()).horizontalAdvance(cost) + 10, edge.height() - 2);
  painter.setPen(QPen(theme.bad, 1));
  painter.setBrush(theme.background);
  painter.drawRoundedRect(pill, 3, 3);
  painter.drawText(pill, Qt::AlignCenter, cost);
}

void paintFrame(QPainter& painter, const GraphPicture& picture, int index, const BoxBadge& badge,
                const Theme& theme, double radius) {
  const DiagramBox& box = picture.diagram->boxes[index];
  const QRectF& rect = picture.diagram->layout.boxes[index];
  QPen outline(theme.line, 1, box.untaken ? Qt::DotLine : Qt::SolidLine);
  QColor fill =
      box.node && !box.untaken ? blend(theme.background, theme.text, 0.04F) : theme.background;
  if (!badge.text.isEmpty()) {
    // The scale's yellow would vanish on white.
    const bool pale = !theme.dark && qGray(badge.color.rgb()) > kPalestOutline;
    outline = QPen(pale ? badge.color.darker(125) : badge.color, 1.5,
                   box.problem.isEmpty() ? Qt::SolidLine : Qt::DashLine);
    // A strip's colours read best on plain ground.
    if (!box.isGroup()) fill = theme.tint(badge.color);
  }
  painter.setPen(outline);
  painter.setBrush(fill);
  if (box.block)
    painter.drawRoundedRect(rect.translated(kStackOffset, kStackOffset), radius, radius);
  painter.drawRoundedRect(rect, radius, radius);
}

void paintBox(QPainter& painter, const GraphPicture& picture, int index, const Theme& theme,
              double zoom) {
  const DiagramBox& box = picture.diagram->boxes[index];
  const QRectF& rect = picture.diagram->layout.boxes[index];
  const BoxBadge badge = picture.badgeOf(index, theme);
  const double radius = box.node ? 6 : rect.height() / 2;
  paintFrame(painter, picture, index, badge, theme, radius);
  if (zoom < kFullTextZoom) {
    painter.setPen(theme.text);
    painter.setFont(sizedFont(painter.font(), box.isGroup() ? 22 : 26));
    QString label = box.title + (box.isGroup() ? copiesText(box) : ' ' + badge.text);
    if (!box.problem.isEmpty()) label = "✕ " + box.title;
    drawElided(painter, rect.adjusted(4, 0, -4, box.isGroup() ? -kTextLine : 0), label.trimmed(),
               box.isGroup() ? Qt::ElideMiddle : Qt::ElideRight, Qt::AlignHCenter);
    paintStrip(painter, picture.stripOf(index, theme), box.copies, picture.differencesIn(index) > 0,
               stripRect(rect), theme);
  } else if (box.isGroup()) {
    paintGroupText(painter, picture, index, badge, theme);
  } else {
    paintFullText(painter, box, rect, badge, theme);
  }
  const bool recedes = picture.recedes(index);
  if (recedes) {
    // Under a veil, since a box that was itself translucent would show the one stacked behind it.
    QColor veil = theme.background;
    veil.setAlphaF(1 - kFaintOpacity);
    const double stack = box.block ? kStackOffset : 0;
    painter.setPen(Qt::NoPen);
    painter.setBrush(veil);
    painter.drawRoundedRect(rect.adjusted(-1, -1, 1 + stack, 1 + stack), radius, radius);
  }
  if (picture.selectedBox == index) {
    painter.setPen(QPen(theme.selection, 2 / std::min(zoom, 1.0)));
    painter.setBrush(Qt::NoBrush);
    const double stack = box.block ? kStackOffset : 0;
    painter.drawRoundedRect(rect.adjusted(-3, -3, 3 + stack, 3 + stack), radius + 3, radius + 3);
  }
  painter.setOpacity(recedes ? kFaintOpacity : 1);
  paintFlags(painter, picture, index, theme);
  painter.setOpacity(1);
}

/// A margin round each box, and a band along each edge between two of them. All are opaque and of
/// one colour, so that they run together into the region's shape.
void paintRegions(QPainter& painter, const GraphPicture& picture, const Theme& theme,
                  const QRectF& visible, EdgeLook edges) {
  const GraphLayout& layout = picture.diagram->layout;
  const auto shadeOf = [&](int box) {
    return regionShade(theme, theme.style(picture.tagOf(box)).color);
  };
  const auto around = [&](int box) {
    const double far = kRegionMargin + (picture.diagram->boxes[box].block ? kStackOffset : 0);
    return layout.boxes[box].adjusted(-kRegionMargin, -kRegionMargin, far, far);
  };
  constexpr double kRadius = 6 + kRegionMargin;
  painter.setPen(Qt::NoPen);
  for (int box = 0; box < std::ssize(layout.boxes); ++box) {
    if (!layout.boxes[box].intersects(visible) || !picture.isInRegion(box)) continue;
    painter.setBrush(shadeOf(box));
    painter.drawRoundedRect(around(box), kRadius, kRadius);
  }
  for (const Route& route : layout.routes) {
    const auto [from, to] = route.edge;
    if (!crosses(route, visible) || !picture.isInRegion(from) || !picture.isInRegion(to)) continue;
    if (route.points.size() == 2 && layout.boxes[from].left() == layout.boxes[to].left()) {
      QRectF between(around(from).center(), around(to).center());
      between.setLeft(around(from).left());
      between.setRight(std::min(around(from).right(), around(to).right()));
      painter.fillRect(between, shadeOf(from));
    } else if (edges == EdgeLook::Curved) {
      painter.strokePath(curveOf(route, visible), QPen(shadeOf(from), 2 * kRegionMargin));
    }
  }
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
  // A comparison is about both plans, and the regions are only those of one.
  if (!picture.tags.empty() && !picture.marks.otherTags) {
    paintRegions(painter, picture, theme, near, edges);
  }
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
    const bool faint = picture.recedes(box);
    QColor color = faint ? QColor() : picture.badgeOf(box, theme).color;
    if (picture.foundBoxes && !faint && !color.isValid()) color = theme.mutedText;
    if (color.isValid()) {
      coloured.emplace_back(block(box), color);
    } else {
      painter.fillRect(block(box), faint ? theme.grid : theme.neutral);
    }
    if (!picture.marks.notes.empty() && !picture.noteOf(box, theme).text.isEmpty())
      noted << block(box);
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

QColor regionShade(const Theme& theme, const QColor& scheme) {
  return blend(theme.background, scheme, theme.dark ? 0.36F : 0.3F);
}

}  // namespace assay::gui
