#include "gui/figures/callout.h"

#include <QPainter>
#include <algorithm>
#include <limits>

namespace assay::gui {
namespace {

constexpr int kCalloutChars = 40;  // About the widest that it may be.
constexpr int kCalloutPadding = 4;
constexpr int kCalloutStep = 8;  // Between the places that are tried.
constexpr double kCalloutRing = 8;

QPointF nearestIn(const QRectF& box, QPointF point) {
  return {std::clamp(point.x(), box.left(), box.right()),
          std::clamp(point.y(), box.top(), box.bottom())};
}

QRectF calloutPlace(QSize size, QPointF target, const QRect& room,
                    std::span<const QPointF> obstacles) {
  QRectF best(room.topLeft(), size);
  std::pair<ptrdiff_t, double> least(std::numeric_limits<ptrdiff_t>::max(), 0);
  for (int top = room.top() + 1; top + size.height() < room.bottom(); top += kCalloutStep) {
    for (int left = room.left() + kCalloutPadding; left + size.width() < room.right();
         left += kCalloutStep) {
      const QRectF box(QPointF(left, top), size);
      const double distance = QLineF(nearestIn(box, target), target).length();
      if (distance < 2 * kCalloutRing) continue;
      const QRectF wider =
          box + QMarginsF(kCalloutRing, kCalloutRing, kCalloutRing, kCalloutRing) * 0.75;
      const std::pair cost(
          std::ranges::count_if(obstacles, [&](QPointF point) { return wider.contains(point); }),
          distance);
      if (cost >= least) continue;
      least = cost;
      best = box;
    }
  }
  return best;
}

}  // namespace

void paintCallout(QPainter& painter, const QString& text, QPointF target, const QRect& room,
                  std::span<const QPointF> obstacles, const Theme& theme) {
  constexpr QMargins kPadding(kCalloutPadding + 2, kCalloutPadding, kCalloutPadding + 2,
                              kCalloutPadding);
  const QFontMetrics metrics = painter.fontMetrics();
  const int width = std::min(metrics.horizontalAdvance('0') * kCalloutChars, room.width() * 3 / 4);
  // A pixel more, or a printer's finer metrics might wrap the last word out of the box.
  const QSize size =
      metrics.boundingRect({0, 0, width, room.height()}, Qt::TextWordWrap, text).size() +
      QSize(2, 0);
  const QRectF box = calloutPlace(size.grownBy(kPadding), target, room, obstacles);

  QLineF leader(nearestIn(box, target), target);
  leader.setLength(std::max(leader.length() - kCalloutRing, 0.0));
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(theme.mutedText);
  painter.setBrush(Qt::NoBrush);
  painter.drawEllipse(target, kCalloutRing, kCalloutRing);
  painter.drawLine(leader);
  painter.setBrush(theme.background);
  painter.drawRoundedRect(box, 3, 3);
  painter.setPen(theme.text);
  painter.drawText(box - QMarginsF(kPadding), Qt::TextWordWrap | Qt::TextDontClip, text);
}

}  // namespace assay::gui
