#pragma once

#include <QPixmap>
#include <QWidget>

#include "gui/figures/graph_canvas.h"

namespace assay::gui {

/// A strip with the whole graph in it and a frame round the part that a canvas shows. Clicking,
/// dragging or scrolling in it moves the canvas.
class GraphOverview : public QWidget {
 public:
  explicit GraphOverview(GraphCanvas& canvas);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void changeEvent(QEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;

 private:
  QTransform toStrip() const;
  void forgetOutline();

  GraphCanvas& canvas_;
  QPixmap outline_;  ///< Kept, so that panning repaints only the frame.
};

/// One line that says what a canvas's colours mean, and how many boxes have each.
class GraphLegend : public QWidget {
 public:
  explicit GraphLegend(GraphCanvas& canvas);

  QSize sizeHint() const override;

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  GraphCanvas& canvas_;
};

}  // namespace assay::gui
