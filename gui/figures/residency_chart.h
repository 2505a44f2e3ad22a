#pragma once

#include "gui/figures/cache_moment.h"
#include "gui/figures/plot.h"

namespace assay::gui {

/// Which of the most requested shapes one policy holds as the trace plays: a row for each shape,
/// with the most requested on top.
class ResidencyChart : public Plot {
 public:
  ResidencyChart();

  void setMoment(const CacheMoment& moment);

  /// What is drawn: a box for each unbroken stay, in requests across and ranks from 1 down.
  const std::vector<QRectF>& stays() const { return stays_; }
  Table table() const override;

 protected:
  void paintUnderlay(QPainter& painter) const override;
  QString underlayAt(QPointF point) const override;

 private:
  void labelRows(const TraceSummary& trace);

  CacheMoment moment_;
  std::vector<QRectF> stays_;
};

}  // namespace assay::gui
