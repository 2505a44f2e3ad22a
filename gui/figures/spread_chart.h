#pragma once

#include "experiments/studies/experiment/comparison.h"
#include "gui/figures/plot.h"

namespace assay::gui {

/// One measure across a study's settings: a row for each setting on each machine, with a marker at
/// the mean, and a line through its trials. Rows are numbered from 1, downwards.
class SpreadChart : public Plot {
 public:
  SpreadChart();

  /// Null empties it.
  void setStudy(const StudySummary* study, const std::string& measure);

 protected:
  void paintUnderlay(QPainter& painter) const override;
  QString detailOf(int series, QPointF point) const override;

 private:
  struct Row {
    QString label;
    QString style;
    std::vector<double> values;  ///< The finite ones, in the axis's unit.
  };

  void labelRows();

  std::vector<Row> rows_;
};

}  // namespace assay::gui
