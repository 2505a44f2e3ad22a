#pragma once

#include "assay/quantize/histogram.h"
#include "gui/figures/bar_chart.h"

namespace assay::gui {

/// How a layer's inputs or weights are spread, with the range that its levels cover. What lies
/// outside the range is hatched.
class RangeChart : public BarChart {
 public:
  /// `values` names them on the axis, as in "Weight".
  explicit RangeChart(const QString& values);

  /// Null for none.
  void setHistogram(const Histogram* histogram, Interval covered = {});
  Interval covered() const { return covered_; }

 protected:
  void paintUnderlay(QPainter& painter) const override;
  QString underlayAt(QPointF point) const override;

 private:
  QString values_;
  Interval covered_;
};

}  // namespace assay::gui
