#pragma once

#include "gui/figures/bar_chart.h"
#include "gui/figures/cache_moment.h"

namespace assay::gui {

/// The histogram of a trace's sizes, with a line at each learnt edge.
class SizeChart : public BarChart {
 public:
  SizeChart();

  /// Null empties it.
  void setResult(const CacheResult* result);

  const std::vector<int64_t>& edges() const { return edges_; }

 protected:
  void paintUnderlay(QPainter& painter) const override;
  QString underlayAt(QPointF point) const override;

 private:
  std::vector<int64_t> edges_;
};

}  // namespace assay::gui
