#pragma once

#include <memory>

#include "experiments/studies/conv/conv_result.h"
#include "gui/figures/plot.h"

namespace assay::gui {

/// Each timed layer's fastest method under the hints' roof, in the colour of its algorithm.
class RooflineChart : public Plot {
  Q_OBJECT

 public:
  RooflineChart();

  /// `selected` is an index into the layers, which gets a ring.
  void setResult(std::shared_ptr<const ConvResult> result, std::optional<int> selected);

 signals:
  void layerClicked(int layer);

 protected:
  QString detailOf(int series, QPointF point) const override;
  void paintUnderlay(QPainter& painter) const override;

 private:
  QPointF placeOf(const ConvLayer& layer) const;
  std::optional<int> layerNear(QPointF pixel) const;

  std::shared_ptr<const ConvResult> result_;
  std::optional<int> selected_;
};

}  // namespace assay::gui
