#pragma once

#include "assay/analysis/tensor_analysis.h"
#include "assay/quantize/histogram.h"
#include "gui/figures/plot.h"

namespace assay::gui {

/// Singular values by rank, on a logarithmic axis. Zeros are left out.
class SpectrumChart : public Plot {
 public:
  SpectrumChart();

  void setValues(std::span<const SingularValue> values, bool estimated);
};

/// How a tensor's finite elements are spread between the least and the greatest.
class HistogramChart : public BarChart {
 public:
  HistogramChart();

  /// Null for none.
  void setTensor(const TensorAnalysis* tensor);
};

/// How a layer's inputs or weights are spread, with the range that quantisation covers. What lies
/// outside the range is hatched.
class RangeChart : public BarChart {
 public:
  /// `values` names them on the axis, as in "Weight".
  explicit RangeChart(const QString& values);

  /// Null for none. With a `step`, the quantised values are marked along the top.
  void setHistogram(const Histogram* histogram, Interval covered = {}, double step = 0);
  Interval covered() const { return covered_; }

 protected:
  void paintUnderlay(QPainter& painter) const override;
  QString underlayAt(QPointF point) const override;

 private:
  void paintGrid(QPainter& painter) const;

  QString values_;
  Interval covered_;
  double step_ = 0;
};

/// The error in each of a layer's output channels, in percent.
class ChannelErrorChart : public Plot {
 public:
  ChannelErrorChart();

  /// Each of the shares is the worst of `channelsEach` neighbours.
  void setErrors(std::span<const float> shares, int64_t channelsEach);
};

}  // namespace assay::gui
