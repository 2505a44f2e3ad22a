#pragma once

#include <QWidget>
#include <memory>

#include "experiments/studies/analyze/analyze_study.h"
#include "gui/figures/tensor_charts.h"
#include "gui/views/headline.h"
#include "gui/views/settings_form.h"

namespace assay::gui {

/// An analyze result, one tensor at a time: its characteristics, spectrum and histogram.
class TensorBoard : public QWidget {
 public:
  TensorBoard();

  void setResult(std::shared_ptr<const AnalyzeResult> result);

 private:
  void draw();

  std::shared_ptr<const AnalyzeResult> result_;
  QComboBox* tensor_ = newNarrowChoice();
  Headline* headline_ = new Headline;
  SpectrumChart* spectrum_ = new SpectrumChart;
  HistogramChart* histogram_ = new HistogramChart;
};

}  // namespace assay::gui
