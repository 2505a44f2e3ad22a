#pragma once

#include <QPixmap>
#include <QWidget>
#include <optional>

#include "gui/figures/graph_painter.h"

namespace assay::gui {

/// Shows part of a graph. Dragging pans, and the wheel zooms about the pointer. The arrow keys move
/// the selection along edges and across layers, or with Shift they pan.
class GraphCanvas : public QWidget {
  Q_OBJECT

 public:
  GraphCanvas();

  /// A diagram with new bounds opens at a zoom that can be read: whole if it fits, else its top.
  void setPicture(std::shared_ptr<const GraphDiagram> diagram, std::map<NodeId, QString> tags);
  /// Another diagram of the same nodes, as when a block opens. The zoom stays, and so does the
  /// place on the screen of the box that shows `anchor`, or by default of the one in the middle.
  void rearrange(std::shared_ptr<const GraphDiagram> diagram, std::optional<NodeId> anchor);
  void setMarks(GraphMarks marks);
  /// Draws every other box faint. Empty ends the search.
  void setFound(std::optional<std::set<int>> boxes);
  const GraphPicture& picture() const { return picture_; }

  /// Marks the box that shows `node`, and brings it into view.
  void select(std::optional<NodeId> node);
  /// The same, but the view stays where it is.
  void mark(std::optional<NodeId> node);

  void zoomIn();
  void zoomOut();
  void fitToWindow();
  void centreOn(QPointF point);
  /// As little as brings these heights of the layout into view, or the top if both do not fit.
  void scrollTo(double top, double bottom);

  double zoom() const { return zoom_; }
  /// From the layout's coordinates to the widget's.
  QTransform toWidget() const;
  /// In the layout's coordinates.
  QRectF visibleArea() const;
  /// Null beside every box.
  const DiagramBox* boxAt(QPointF pixel) const;
  /// Null if none is selected.
  const DiagramBox* selectedBox() const;

 signals:
  /// Also for a move by the keys. Empty for an input, an output, or a click beside every box.
  void nodeClicked(std::optional<assay::NodeId> node);
  /// Enter, or a double click after nodeClicked().
  void nodeActivated();
  /// The same on a folded block.
  void blockActivated(int block);
  /// A double click beside every box, at this height of the layout.
  void marginActivated(double y);
  void pictureChanged();
  void viewMoved();

 protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  /// Until the user moves the view, it follows the widget's size.
  enum class Framing { Opening, Whole, Free };

  /// Moves the kept pixels after a pan, and paints only what comes into sight.
  void refreshPixels(const Theme& theme);
  void repaintPicture();
  void frame(Framing framing);
  void zoomAbout(QPointF pixel, double factor);
  void moveView(QPointF centre, double zoom);
  double wholeZoom() const;
  void selectBox(std::optional<int> box);
  void markBox(std::optional<int> box);
  void activate(const DiagramBox& box);
  std::optional<NodeId> middleNode() const;
  void step(Qt::Key arrow);

  GraphPicture picture_;
  Framing framing_ = Framing::Opening;
  QPointF centre_;
  double zoom_ = 1;
  bool zoomedByUser_ = false;
  QPointF grabbedAt_;  ///< In the widget, when the button went down or the drag last moved.
  bool dragging_ = false;
  bool doubleClicked_ = false;
  QPixmap pixels_;
  std::optional<QPoint> origin_;  ///< Of the picture, in `pixels_`. Empty while they are stale.
  EdgeLook edges_ = EdgeLook::Curved;  ///< Chosen for a whole view, so that its strips match.
};

}  // namespace assay::gui
