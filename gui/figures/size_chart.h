#pragma once

#include "gui/figures/cache_moment.h"
#include "gui/figures/plot.h"

namespace assay::gui {

/// The histogram of a trace's sizes, with a line at each learnt edge.
class SizeChart : public Plot {
 public:
  SizeChart();

  /// Null empties it.
  void setResult(const CacheResult* result);

  /// What is drawn, in sizes across and requests up.
  const std::vector<QRectF>& bars() const { return bars_; }
  const std::vector<int64_t>& edges() const { return edges_; }
  Table table() const override;

 protected:
  void paintUnderlay(QPainter& painter) const override;
  QString underlayAt(QPointF point) const override;

 private:
  std::vector<QRectF> bars_;
  std::vector<int64_t> edges_;
};

}  // namespace assay::gui
