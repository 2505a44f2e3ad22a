#include "gui/figures/graph_guides.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>
#include <algorithm>

#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

constexpr int kStripWidth = 76;
constexpr double kStripMargin = 8;
constexpr double kGreatestStripZoom = 0.25;  // Keeps a small graph's boxes from filling the strip.

constexpr int kGutterInset = 4;

constexpr int kLongestScale = 140;
constexpr int kScaleStops = 12;

void paintScale(QPainter& painter, const GraphScale& scale, const Theme& theme, QRect room) {
  const QString start = scale.title + "   " + scale.least + ' ';
  const QString end = ' ' + scale.most;
  room.adjust(kKeySwatch, 1, -kKeySwatch, 0);
  painter.setPen(theme.text);
  painter.drawText(room, Qt::AlignVCenter, start);
  room.setLeft(room.left() + painter.fontMetrics().horizontalAdvance(start));
  const int length = std::clamp(room.width() - painter.fontMetrics().horizontalAdvance(end),
                                kKeySwatch, kLongestScale);
  QLinearGradient ramp(room.left(), 0, room.left() + length, 0);
  for (int stop = 0; stop <= kScaleStops; ++stop) {
    ramp.setColorAt(1.0 * stop / kScaleStops, Theme::heat(1.0 * stop / kScaleStops));
  }
  painter.fillRect(QRect(room.left(), room.center().y() - kKeySwatch / 2, length, kKeySwatch),
                   ramp);
  painter.drawText(room.adjusted(length, 0, kKeySwatch, 0), Qt::AlignVCenter, end);
}

}  // namespace

GraphOverview::GraphOverview(GraphCanvas& canvas) : canvas_(canvas) {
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

GraphGutter::GraphGutter(GraphCanvas& canvas) : canvas_(canvas) {
  setAccessibleName("Opened blocks");
  connect(&canvas, &GraphCanvas::viewMoved, this, qOverload<>(&QWidget::update));
  hide();
}

void GraphGutter::setBrackets(std::vector<Bracket> brackets) {
  brackets_ = std::move(brackets);
  setHidden(brackets_.empty());
  if (brackets_.empty()) return;
  setFixedWidth(kGutterInset +
                laneWidth() * (std::ranges::max(brackets_, {}, &Bracket::lane).lane + 1));
  update();
}

QRectF GraphGutter::rectOf(const Bracket& bracket) const {
  const QRectF lane(0, bracket.top, 1, bracket.bottom - bracket.top);
  const QRectF shown = canvas_.toWidget().mapRect(lane);
  return {1.0 * kGutterInset + bracket.lane * laneWidth(), shown.top(), laneWidth() - 2.0,
          shown.height()};
}

bool GraphGutter::event(QEvent* event) {
  if (event->type() != QEvent::ToolTip) return QWidget::event(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  const Bracket* bracket = bracketAt(help->pos());
  const QString text = bracket != nullptr ? bracket->title + "\nA double click folds it." : "";
  QToolTip::showText(help->globalPos(), literalToolTip(text), this);
  return true;
}

void GraphGutter::paintEvent(QPaintEvent* /*event*/) {
  const Theme theme(palette());
  QPainter painter(this);
  painter.fillRect(rect(), theme.background);
  painter.setRenderHint(QPainter::Antialiasing);
  for (const Bracket& bracket : brackets_) {
    // Its round ends are kept out of sight where the block carries on.
    const QRectF bar = rectOf(bracket) & QRectF(rect()).adjusted(0, -8, 0, 8);
    if (bar.isEmpty()) continue;
    painter.resetTransform();
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme.grid);
    painter.drawRoundedRect(bar, 4, 4);
    const QRectF seen = bar & QRectF(rect());
    painter.translate(seen.bottomLeft());
    painter.rotate(-90);
    painter.setPen(theme.text);
    painter.drawText(
        QRectF(0, 0, seen.height(), seen.width()), Qt::AlignCenter,
        fontMetrics().elidedText(bracket.title, Qt::ElideMiddle, qRound(seen.height()) - 4));
  }
}

void GraphGutter::mouseDoubleClickEvent(QMouseEvent* event) {
  if (const Bracket* bracket = bracketAt(event->position())) blockActivated(bracket->block);
}

const Bracket* GraphGutter::bracketAt(QPointF pixel) const {
  const auto hit = std::ranges::find_if(brackets_, [&](const Bracket& bracket) {
    return rectOf(bracket).adjusted(-1, 0, 1, 0).contains(pixel);
  });
  return hit == brackets_.end() ? nullptr : &*hit;
}

GraphLegend::GraphLegend(GraphCanvas& canvas) : canvas_(canvas) {
  setAccessibleName("Legend of the graph");
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  connect(&canvas, &GraphCanvas::pictureChanged, this, qOverload<>(&QWidget::update));
}

QSize GraphLegend::sizeHint() const { return {0, fontMetrics().height() + 12}; }

void GraphLegend::paintEvent(QPaintEvent* /*event*/) {
  const GraphPicture& picture = canvas_.picture();
  if (!picture.diagram) return;

  const Theme theme(palette());
  QPainter painter(this);
  painter.setPen(theme.grid);
  painter.drawLine(0, 0, width(), 0);
  painter.setRenderHint(QPainter::Antialiasing);
  if (picture.marks.scale) return paintScale(painter, *picture.marks.scale, theme, rect());
  paintTagKey(painter, picture, theme, rect().adjusted(kKeySwatch, 1, 0, 0),
              picture.tags.empty() ? "not analysed" : "no choice");
}

}  // namespace assay::gui
