#pragma once

#include <QWidget>
#include <memory>

#include "experiments/studies/analyze/analyze_study.h"

class QComboBox;

namespace assay::gui {

class Headline;
class HistogramChart;
class SpectrumChart;

/// An analyze result, one tensor at a time: its characteristics, spectrum and histogram.
class TensorBoard : public QWidget {
 public:
  TensorBoard();

  void setResult(std::shared_ptr<const AnalyzeResult> result);

 private:
  void draw();

  std::shared_ptr<const AnalyzeResult> result_;
  QComboBox* tensor_;
  Headline* headline_;
  SpectrumChart* spectrum_;
  HistogramChart* histogram_;
};

}  // namespace assay::gui
