#pragma once

#include <QWidget>

#include "gui/figures/graph_canvas.h"

namespace assay::gui {

/// One line that says what a canvas's colours mean, and how many boxes have each.
class GraphLegend : public QWidget {
 public:
  explicit GraphLegend(GraphCanvas& canvas, QWidget* parent = nullptr);

  QSize sizeHint() const override;

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  GraphCanvas& canvas_;
};

}  // namespace assay::gui
