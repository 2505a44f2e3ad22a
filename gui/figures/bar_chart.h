#pragma once

#include <span>
#include <vector>

#include "gui/figures/plot.h"

namespace assay::gui {

/// The base of the histograms, whose bars are of one width and stand on the x axis.
class BarChart : public Plot {
 public:
  /// From left to right, each as high as its count.
  const std::vector<QRectF>& bars() const { return bars_; }
  Table table() const override;

 protected:
  /// `counted` is what a bar counts, as in "request".
  explicit BarChart(QString counted) : counted_(std::move(counted)) {}

  void setBars(double left, double width, std::span<const int64_t> counts);
  /// Empties the chart.
  void clearBars();
  /// Null beside the bars.
  const QRectF* barAt(double x) const;
  /// Each bar that counts anything is at least a pixel each way. `foot` is the y that they rise
  /// from.
  void paintBars(QPainter& painter, double foot) const;

  void paintUnderlay(QPainter& painter) const override { paintBars(painter, 0); }
  QString underlayAt(QPointF point) const override;

 private:
  QString counted_;
  std::vector<QRectF> bars_;
};

}  // namespace assay::gui
