#pragma once

#include "assay/analysis/tensor_analysis.h"
#include "gui/figures/plot.h"

namespace assay::gui {

/// Singular values by rank, on a logarithmic axis. Zeros are left out.
class SpectrumChart : public Plot {
 public:
  SpectrumChart();

  void setValues(std::span<const SingularValue> values, bool estimated);
};

/// How a tensor's finite elements are spread between the least and the greatest.
class HistogramChart : public Plot {
 public:
  HistogramChart();

  /// Null for none.
  void setTensor(const TensorAnalysis* tensor);
  /// Each as high as its count.
  const std::vector<QRectF>& bars() const { return bars_; }
  Table table() const override;

 protected:
  void paintUnderlay(QPainter& painter) const override;
  QString underlayAt(QPointF point) const override;

 private:
  std::vector<QRectF> bars_;
};

}  // namespace assay::gui
