#pragma once

#include "assay/analysis/tensor_analysis.h"
#include "gui/figures/bar_chart.h"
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

}  // namespace assay::gui
