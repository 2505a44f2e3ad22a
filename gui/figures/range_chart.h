#pragma once

#include "assay/precision/histogram.h"
#include "gui/figures/plot.h"

namespace assay::gui {

/// How a layer's inputs or weights are spread, with the range that its levels cover. What lies
/// outside the range is hatched.
class RangeChart : public Plot {
 public:
  /// `values` names them on the axis, as in "Weight".
  explicit RangeChart(const QString& values);

  /// Null for none.
  void setHistogram(const Histogram* histogram, Interval covered = {});
  /// Each as high as its count.
  const std::vector<QRectF>& bars() const { return bars_; }
  Interval covered() const { return covered_; }
  Table table() const override;

 protected:
  void paintUnderlay(QPainter& painter) const override;
  QString underlayAt(QPointF point) const override;

 private:
  QString values_;
  std::vector<QRectF> bars_;
  Interval covered_;
};

}  // namespace assay::gui
