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
  void clickAt(QPoint pixel) override;

 private:
  QPointF placeOf(const ConvLayer& layer) const;
  std::optional<int> layerNear(QPointF pixel) const;

  std::shared_ptr<const ConvResult> result_;
  std::optional<int> selected_;
};

/// The fastest algorithm at each kernel side and channel count, with its speed-up over Direct.
/// Where the hints' rule picks a slower one, a corner has that one's colour. A cell's centre is at
/// its column and row, counted from 0.
class WinnerChart : public Plot {
  Q_OBJECT

 public:
  WinnerChart();

  /// `selected` is an index into the map's cells, which gets an outline.
  void setResult(std::shared_ptr<const ConvResult> result, std::optional<int> selected);

  QString underlayAt(QPointF point) const override;

  Table table() const override;

 signals:
  void cellClicked(int cell);

 protected:
  void paintUnderlay(QPainter& painter) const override;
  void clickAt(QPoint pixel) override;

 private:
  /// Null if there is none.
  const WinnerMap* map() const;
  std::optional<int> cellAt(QPointF point) const;
  QRectF areaOf(int cell) const;
  void paintCell(QPainter& painter, const ConvLayer& cell, const QRectF& area) const;

  std::shared_ptr<const ConvResult> result_;
  std::optional<int> selected_;
};

}  // namespace assay::gui
