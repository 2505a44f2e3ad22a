#include "gui/figures/graph_canvas.h"

#include <QApplication>
#include <QMouseEvent>
#include <QPainter>
#include <QRegion>
#include <QToolTip>
#include <QtMath>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

constexpr double kCanvasMargin = 14;    // Pixels around the graph.
constexpr double kReadableZoom = 0.85;  // Where the smallest text is still comfortable.
// A graph that is whole at this zoom is better seen so than cut off at a comfortable one.
constexpr double kLeastOpeningZoom = 0.72;
constexpr double kGreatestZoom = 3;
constexpr double kZoomStep = 1.2;  // For one notch of the wheel.
constexpr double kArrowKeyPixels = 60;
constexpr QMarginsF kNearMiss(12, 12, 12, 12);  // A click this near was meant for the box.
constexpr QMargins kStripOverlap(6, 6, 6, 6);   // From afar, a box is drawn larger than it is.

/// Up and down, the other ends of the box's edges. Sideways, the boxes of its layer.
std::vector<int> neighboursOf(const GraphLayout& layout, int box, Qt::Key arrow) {
  std::vector<int> found;
  for (const Route& route : layout.routes) {
    if (arrow == Qt::Key_Down && route.edge.from == box) found.push_back(route.edge.to);
    if (arrow == Qt::Key_Up && route.edge.to == box) found.push_back(route.edge.from);
  }
  for (int other = 0; other < std::ssize(layout.boxes); ++other) {
    const QPointF offset = layout.boxes[other].topLeft() - layout.boxes[box].topLeft();
    if (other == box || offset.y() != 0) continue;
    if (arrow == (offset.x() < 0 ? Qt::Key_Left : Qt::Key_Right)) found.push_back(other);
  }
  return found;
}

}  // namespace

GraphCanvas::GraphCanvas() {
  setAccessibleName("Graph");
  setFocusPolicy(Qt::StrongFocus);
  setAttribute(Qt::WA_OpaquePaintEvent);
  setMinimumSize(200, 200);
}

void GraphCanvas::setPicture(std::shared_ptr<const GraphDiagram> diagram,
                             std::map<NodeId, QString> tags) {
  if (diagram == picture_.diagram && tags == picture_.tags) return;
  const bool samePlace =
      diagram && picture_.diagram && diagram->layout.bounds == picture_.diagram->layout.bounds;
  if (diagram != picture_.diagram) {
    picture_.selectedBox.reset();
    picture_.foundBoxes.reset();
  }
  picture_.diagram = std::move(diagram);
  picture_.tags = std::move(tags);
  if (!samePlace) frame(Framing::Opening);
  repaintPicture();
}

void GraphCanvas::rearrange(std::shared_ptr<const GraphDiagram> diagram,
                            std::optional<NodeId> anchor) {
  if (diagram == picture_.diagram) return;
  if (!anchor) anchor = middleNode();
  const auto placeIn = [&](const GraphDiagram& drawn) {
    const std::optional<int> box = anchor ? drawn.boxOfNode.at(*anchor) : std::nullopt;
    const QRectF& rect = box ? drawn.layout.boxes[*box] : drawn.layout.bounds;
    return QPointF(rect.center().x(), rect.top());
  };
  QPointF centre = centre_ + placeIn(*diagram) - placeIn(*picture_.diagram);
  picture_.diagram = std::move(diagram);
  picture_.selectedBox.reset();
  picture_.foundBoxes.reset();
  if (!zoomedByUser_ && wholeZoom() >= kLeastOpeningZoom) {
    frame(Framing::Opening);
  } else {
    const QRectF& bounds = picture_.diagram->layout.bounds;
    const double across = (width() - 2 * kCanvasMargin) / bounds.width();
    double zoom = zoomedByUser_ ? zoom_ : std::max(zoom_, kReadableZoom);
    if (!zoomedByUser_ && across >= kLeastOpeningZoom) zoom = std::min(zoom, across);
    if (zoom <= across) centre.setX(bounds.center().x());
    framing_ = Framing::Free;
    moveView(centre, zoom);
  }
  repaintPicture();
}

void GraphCanvas::setMarks(GraphMarks marks) {
  if (marks == picture_.marks) return;
  picture_.marks = std::move(marks);
  repaintPicture();
}

void GraphCanvas::setFound(std::optional<std::set<int>> boxes) {
  if (boxes == picture_.foundBoxes) return;
  picture_.foundBoxes = std::move(boxes);
  repaintPicture();
}

void GraphCanvas::select(std::optional<NodeId> node) {
  if (picture_.diagram) selectBox(node ? picture_.diagram->boxOfNode.at(*node) : std::nullopt);
}

void GraphCanvas::mark(std::optional<NodeId> node) {
  if (picture_.diagram) markBox(node ? picture_.diagram->boxOfNode.at(*node) : std::nullopt);
}

const DiagramBox* GraphCanvas::selectedBox() const {
  return picture_.selectedBox ? &picture_.diagram->boxes[*picture_.selectedBox] : nullptr;
}

void GraphCanvas::selectBox(std::optional<int> box) {
  if (box) {
    const QRectF& rect = picture_.diagram->layout.boxes[*box];
    if (!visibleArea().contains(rect)) centreOn(rect.center());
  }
  markBox(box);
}

void GraphCanvas::markBox(std::optional<int> box) {
  if (box == picture_.selectedBox) return;
  picture_.selectedBox = box;
  setAccessibleDescription(box ? picture_.describe(*box) : QString());
  repaintPicture();
}

void GraphCanvas::activate(const DiagramBox& box) {
  if (box.block) {
    blockActivated(*box.block);
  } else {
    nodeActivated();
  }
}

std::optional<NodeId> GraphCanvas::middleNode() const {
  const GraphDiagram& diagram = *picture_.diagram;
  std::optional<NodeId> nearest;
  double least = 0;
  for (size_t box = 0; box < diagram.boxes.size(); ++box) {
    const double distance = (diagram.layout.boxes[box].center() - centre_).manhattanLength();
    if (!diagram.boxes[box].node || (nearest && distance >= least)) continue;
    nearest = diagram.boxes[box].node;
    least = distance;
  }
  return nearest;
}

void GraphCanvas::step(Qt::Key arrow) {
  if (!picture_.diagram) return;
  const GraphLayout& layout = picture_.diagram->layout;
  const std::optional<int> from = picture_.selectedBox;
  std::vector<int> choices(from ? 0 : layout.boxes.size());
  std::iota(choices.begin(), choices.end(), 0);
  if (from) choices = neighboursOf(layout, *from, arrow);
  if (choices.empty()) return;
  const QPointF here = from ? layout.boxes[*from].center() : centre_;
  const int nearest = std::ranges::min(
      choices, {}, [&](int box) { return (layout.boxes[box].center() - here).manhattanLength(); });
  nodeClicked(picture_.diagram->boxes[nearest].node);
  selectBox(nearest);  // Last, since the walk also passes through boxes that have no node.
}

void GraphCanvas::zoomIn() { zoomAbout(QRectF(rect()).center(), kZoomStep); }

void GraphCanvas::zoomOut() { zoomAbout(QRectF(rect()).center(), 1 / kZoomStep); }

void GraphCanvas::fitToWindow() { frame(Framing::Whole); }

void GraphCanvas::centreOn(QPointF point) {
  framing_ = Framing::Free;
  moveView(point, zoom_);
}

void GraphCanvas::scrollTo(double top, double bottom) {
  const QRectF seen = visibleArea().adjusted(0, kCanvasMargin / zoom_, 0, -kCanvasMargin / zoom_);
  const double down = std::min(std::max(bottom - seen.bottom(), 0.0), top - seen.top());
  if (std::abs(down) >= 1) centreOn(centre_ + QPointF(0, down));
}

QTransform GraphCanvas::toWidget() const {
  const QPointF origin = QRectF(rect()).center() - centre_ * zoom_;
  return {zoom_, 0, 0, zoom_, origin.x(), origin.y()};
}

QRectF GraphCanvas::visibleArea() const { return toWidget().inverted().mapRect(QRectF(rect())); }

bool GraphCanvas::event(QEvent* event) {
  if (event->type() == QEvent::PaletteChange) origin_.reset();
  if (event->type() != QEvent::ToolTip) return QWidget::event(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  const DiagramBox* box = boxAt(help->pos());
  const QString text =
      box != nullptr ? picture_.describe(static_cast<int>(box - picture_.diagram->boxes.data()))
                     : "";
  QToolTip::showText(help->globalPos(), literalToolTip(text), this);
  return true;
}

void GraphCanvas::paintEvent(QPaintEvent* /*event*/) {
  const Theme theme(palette());
  QPainter painter(this);
  painter.fillRect(rect(), theme.background);
  if (!picture_.diagram) {
    painter.setPen(theme.mutedText);
    painter.drawText(rect(), Qt::AlignCenter | Qt::TextWordWrap, "Open a model to see its graph.");
    return;
  }
  refreshPixels(theme);
  painter.scale(1 / devicePixelRatioF(), 1 / devicePixelRatioF());
  painter.drawPixmap(0, 0, pixels_);
}

void GraphCanvas::resizeEvent(QResizeEvent* /*event*/) { frame(framing_); }

void GraphCanvas::mousePressEvent(QMouseEvent* event) {
  grabbedAt_ = event->position();
  dragging_ = false;
  doubleClicked_ = false;
}

void GraphCanvas::mouseMoveEvent(QMouseEvent* event) {
  if (event->buttons() == Qt::NoButton) return;
  const QPointF moved = event->position() - grabbedAt_;
  if (!dragging_ && moved.manhattanLength() < QApplication::startDragDistance()) return;
  dragging_ = true;
  setCursor(Qt::ClosedHandCursor);
  grabbedAt_ = event->position();
  centreOn(centre_ - moved / zoom_);
}

void GraphCanvas::mouseReleaseEvent(QMouseEvent* event) {
  unsetCursor();
  if (dragging_) {
    origin_.reset();  // The edges' look may no longer suit.
    update();
  }
  if (dragging_ || doubleClicked_ || event->button() != Qt::LeftButton) return;
  const DiagramBox* box = boxAt(event->position());
  nodeClicked(box != nullptr ? box->node : std::nullopt);
}

void GraphCanvas::mouseDoubleClickEvent(QMouseEvent* event) {
  mousePressEvent(event);
  if (!picture_.diagram || event->button() != Qt::LeftButton) return;
  // The release that follows is no click: by then another box may be under the pointer.
  doubleClicked_ = true;
  const std::shared_ptr<const GraphDiagram> clicked = picture_.diagram;  // Outlives the signals.
  const DiagramBox* box = boxAt(event->position());
  if (box == nullptr) {
    const QPointF point = toWidget().inverted().map(event->position());
    const auto isNear = [&](const QRectF& rect) { return (rect + kNearMiss).contains(point); };
    if (std::ranges::none_of(clicked->layout.boxes, isNear)) marginActivated(point.y());
    return;
  }
  nodeClicked(box->node);
  activate(*box);
}

void GraphCanvas::wheelEvent(QWheelEvent* event) {
  const double notches = event->angleDelta().y() / double{QWheelEvent::DefaultDeltasPerStep};
  zoomAbout(event->position(), std::pow(kZoomStep, notches));
}

void GraphCanvas::keyPressEvent(QKeyEvent* event) {
  const double page = 0.9 * height();
  const std::map<int, QPointF> moves{
      {Qt::Key_Left, {-kArrowKeyPixels, 0}}, {Qt::Key_Right, {kArrowKeyPixels, 0}},
      {Qt::Key_Up, {0, -kArrowKeyPixels}},   {Qt::Key_Down, {0, kArrowKeyPixels}},
      {Qt::Key_PageUp, {0, -page}},          {Qt::Key_PageDown, {0, page}}};
  const bool arrow = event->key() >= Qt::Key_Left && event->key() <= Qt::Key_Down;
  if (arrow && !event->modifiers().testFlag(Qt::ShiftModifier)) {
    step(static_cast<Qt::Key>(event->key()));
  } else if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) {
    if (picture_.selectedBox) activate(*selectedBox());
  } else if (const auto move = moves.find(event->key()); move != moves.end()) {
    centreOn(centre_ + move->second / zoom_);
  } else if (event->key() == Qt::Key_Home) {
    frame(Framing::Opening);
  } else {
    QWidget::keyPressEvent(event);
  }
}

void GraphCanvas::refreshPixels(const Theme& theme) {
  const double ratio = devicePixelRatioF();
  if (const QSize needed(qCeil(width() * ratio), qCeil(height() * ratio));
      pixels_.size() != needed) {
    pixels_ = QPixmap(needed);
    origin_.reset();
  }
  const QPoint origin = (toWidget().map(QPointF()) * ratio).toPoint();
  QRegion exposed(pixels_.rect());
  if (origin_) {
    const QPoint moved = origin - *origin_;
    exposed -= pixels_.rect().translated(moved);
    pixels_.scroll(moved.x(), moved.y(), pixels_.rect());
  }
  origin_ = origin;

  const QTransform toPixels(zoom_ * ratio, 0, 0, zoom_ * ratio, origin.x(), origin.y());
  for (const QRect& area : exposed) {
    if (area == pixels_.rect()) edges_ = edgeLookFor(picture_.diagram->layout, visibleArea());
    QPainter painter(&pixels_);
    painter.setClipRect(area);
    painter.fillRect(area, theme.background);
    painter.setFont(font());
    painter.setTransform(toPixels);
    const QRectF visible = toPixels.inverted().mapRect(QRectF(area + kStripOverlap));
    paintGraph(painter, picture_, theme, visible, zoom_, edges_);
  }
}

void GraphCanvas::repaintPicture() {
  origin_.reset();
  update();
  pictureChanged();
}

void GraphCanvas::frame(Framing framing) {
  framing_ = framing;
  if (framing != Framing::Free) zoomedByUser_ = false;
  if (!picture_.diagram || picture_.diagram->boxes.empty()) return;
  const GraphLayout& layout = picture_.diagram->layout;
  if (framing == Framing::Free) {
    moveView(centre_, zoom_);
  } else if (framing == Framing::Whole || wholeZoom() >= kLeastOpeningZoom) {
    moveView(layout.bounds.center(), wholeZoom());
  } else {
    const double room = width() - 2 * kCanvasMargin;
    const double zoom = std::clamp(room / layout.bounds.width(), kReadableZoom, 1.0);
    // Centre on the boxes of the first screen, or on the first of them if they do not fit.
    QRectF first;
    for (const QRectF& box : layout.boxes) {
      const bool near = (box.top() - layout.bounds.top()) * zoom < height();
      if (near && (first.isNull() || (first | box).width() * zoom <= room)) first |= box;
    }

    const bool narrow = layout.bounds.width() * kReadableZoom <= room;
    moveView({(narrow ? layout.bounds : first).center().x(), layout.bounds.top()}, zoom);
  }
}

void GraphCanvas::zoomAbout(QPointF pixel, double factor) {
  if (!picture_.diagram) return;
  framing_ = Framing::Free;
  zoomedByUser_ = true;
  const double zoom = std::clamp(zoom_ * factor, std::min(wholeZoom(), 0.5), kGreatestZoom);
  const QPointF fromCentre = pixel - QRectF(rect()).center();
  moveView(centre_ + fromCentre / zoom_ - fromCentre / zoom, zoom);
}

void GraphCanvas::moveView(QPointF centre, double zoom) {
  if (!picture_.diagram) return;
  if (zoom != zoom_) origin_.reset();
  zoom_ = zoom;
  // Sideways, part of the graph stays in view. Up and down, the view stops at its ends.
  const QRectF& bounds = picture_.diagram->layout.bounds;
  const double slack = 0.4 * width() / zoom;
  const double reach = (height() / 2.0 - kCanvasMargin) / zoom;
  const auto [top, bottom] = std::minmax({bounds.top() + reach, bounds.bottom() - reach});
  centre_ = {std::clamp(centre.x(), bounds.left() - slack, bounds.right() + slack),
             std::clamp(centre.y(), top, bottom)};
  update();
  viewMoved();
}

double GraphCanvas::wholeZoom() const {
  const QSizeF graph = picture_.diagram->layout.bounds.size().expandedTo({1, 1});
  const QSizeF room =
      (QSizeF(size()) - 2 * QSizeF(kCanvasMargin, kCanvasMargin)).expandedTo({1, 1});
  return std::min({room.width() / graph.width(), room.height() / graph.height(), 1.0});
}

const DiagramBox* GraphCanvas::boxAt(QPointF pixel) const {
  if (!picture_.diagram) return nullptr;
  const QPointF point = toWidget().inverted().map(pixel);
  const std::vector<QRectF>& rects = picture_.diagram->layout.boxes;
  const auto hit =
      std::ranges::find_if(rects, [&](const QRectF& box) { return box.contains(point); });
  return hit == rects.end() ? nullptr : &picture_.diagram->boxes[hit - rects.begin()];
}

}  // namespace assay::gui
