#pragma once

#include "gui/figures/plot.h"
#include "gui/figures/stream_moment.h"

namespace assay::gui {

/// What the selector would choose at each condition number and sparsity. Dots are the problems of
/// this regime so far, in the colour of their choice, and a ring is the one on show.
class ChoiceChart : public Plot {
 public:
  ChoiceChart();

  void setMoment(const StreamMoment& moment);

  QString underlayAt(QPointF point) const override;
  Table table() const override;

 protected:
  void paintUnderlay(QPainter& painter) const override;

 private:
  struct Cell {
    QRectF area;
    OptimizationAlgorithm choice;
  };

  void paintNames(QPainter& painter) const;

  StreamMoment moment_;
  std::vector<Cell> cells_;  ///< Row after row.
};

}  // namespace assay::gui
