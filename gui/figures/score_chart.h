#pragma once

#include "gui/figures/stream_chart.h"

namespace assay::gui {

/// Each optimiser's score along a stream, under two strips: the one chosen for each problem, and
/// the one that proved best.
class ScoreChart : public StreamChart {
 public:
  enum class Score {
    Recorded,  ///< get_algorithm_score(), after each problem.
    Expected   ///< What the selector predicted for each problem, before it ran.
  };

  ScoreChart();

  void setMoment(const StreamMoment& now, std::span<const StreamMoment> earlier, Score score);

 protected:
  void paintUnderlay(QPainter& painter) const override;
  QString underlayAt(QPointF point) const override;

 private:
  double highest_ = 1;
};

}  // namespace assay::gui
