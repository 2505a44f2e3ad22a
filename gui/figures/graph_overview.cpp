#include "gui/figures/graph_overview.h"

#include <QMouseEvent>
#include <QPainter>
#include <algorithm>

namespace assay::gui {
namespace {

constexpr int kStripWidth = 76;
constexpr double kStripMargin = 8;
constexpr double kGreatestStripZoom = 0.25;  // Keeps a small graph's boxes from filling the strip.

}  // namespace

GraphOverview::GraphOverview(GraphCanvas& canvas, QWidget* parent)
    : QWidget(parent), canvas_(canvas) {
  setAccessibleName("Overview of the graph");
  setToolTip("The whole graph. Click, drag or scroll to move through it.");
  setFixedWidth(kStripWidth);
  setCursor(Qt::PointingHandCursor);
  connect(&canvas, &GraphCanvas::viewMoved, this, qOverload<>(&QWidget::update));
  connect(&canvas, &GraphCanvas::pictureChanged, this, &GraphOverview::forgetOutline);
}

void GraphOverview::paintEvent(QPaintEvent* /*event*/) {
  const GraphPicture& picture = canvas_.picture();
  if (!picture.diagram) return;
  const Theme theme(palette());
  if (outline_.size() != size() * devicePixelRatioF()) {
    outline_ = QPixmap(size() * devicePixelRatioF());
    outline_.setDevicePixelRatio(devicePixelRatioF());
    outline_.fill(theme.background);
    QPainter painter(&outline_);
    paintGraphOutline(painter, picture, theme, toStrip(), picture.diagram->layout.bounds);
  }
  QPainter painter(this);
  painter.drawPixmap(0, 0, outline_);
  painter.fillRect(0, 0, 1, height(), theme.grid);

  QRectF frame = toStrip().mapRect(canvas_.visibleArea()).adjusted(-2, -1, 2, 1);
  frame &= QRectF(rect()).adjusted(2, 1, -2, -2);
  QColor shade = palette().color(QPalette::Active, QPalette::Highlight);
  painter.setPen(shade);
  shade.setAlphaF(0.12F);
  painter.setBrush(shade);
  painter.drawRect(frame.toRect());
}

void GraphOverview::changeEvent(QEvent* event) {
  if (event->type() == QEvent::PaletteChange) forgetOutline();
}

void GraphOverview::mousePressEvent(QMouseEvent* event) { mouseMoveEvent(event); }

void GraphOverview::mouseMoveEvent(QMouseEvent* event) {
  if (!canvas_.picture().diagram) return;
  const GraphLayout& layout = canvas_.picture().diagram->layout;
  QPointF target = toStrip().inverted().map(event->position());
  const double reach = canvas_.visibleArea().width() / 2;
  if (2 * reach >= layout.bounds.width()) {
    target.setX(layout.bounds.center().x());
  } else {
    // A pixel of the strip is many of the canvas, so a near miss would show only blank space.
    const QRectF& nearest = *std::ranges::min_element(layout.boxes, {}, [&](const QRectF& box) {
      return (box.center() - target).manhattanLength();
    });
    const double x = nearest.center().x();
    target.setX(std::clamp(target.x(), x - reach / 3, x + reach / 3));
  }
  canvas_.centreOn(target);
}

void GraphOverview::wheelEvent(QWheelEvent* event) {
  canvas_.centreOn(canvas_.visibleArea().center() - QPointF(event->angleDelta()) / canvas_.zoom());
}

// The two directions have their own scales, or a long graph would be a hairline.
QTransform GraphOverview::toStrip() const {
  const QRectF& bounds = canvas_.picture().diagram->layout.bounds;
  const auto scale = [](double room, double length) {
    return std::min((room - 2 * kStripMargin) / std::max(length, 1.0), kGreatestStripZoom);
  };
  return QTransform::fromTranslate(width() / 2.0, kStripMargin)
      .scale(scale(width(), bounds.width()), scale(height(), bounds.height()))
      .translate(-bounds.center().x(), -bounds.top());
}

void GraphOverview::forgetOutline() {
  outline_ = {};
  update();
}

}  // namespace assay::gui
