#pragma once

#include <QPixmap>
#include <QWidget>

#include "gui/figures/graph_canvas.h"
#include "gui/figures/graph_folding.h"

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

/// A margin beside a canvas, with a bracket and a title for each block that has been opened. It is
/// hidden while there are none.
class GraphGutter : public QWidget {
  Q_OBJECT

 public:
  explicit GraphGutter(GraphCanvas& canvas);

  void setBrackets(std::vector<Bracket> brackets);
  const std::vector<Bracket>& brackets() const { return brackets_; }
  /// In this widget.
  QRectF rectOf(const Bracket& bracket) const;

 signals:
  /// By a double click on its bracket.
  void blockActivated(int block);

 protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;

 private:
  const Bracket* bracketAt(QPointF pixel) const;
  int laneWidth() const { return fontMetrics().height() + 3; }

  GraphCanvas& canvas_;
  std::vector<Bracket> brackets_;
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
