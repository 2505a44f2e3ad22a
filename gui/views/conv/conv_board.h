#pragma once

#include <QWidget>
#include <memory>

#include "experiments/studies/conv/conv_result.h"
#include "gui/figures/conv_charts.h"
#include "gui/views/conv/layer_inspector.h"
#include "gui/views/headline.h"

namespace assay::gui {

class LayerTable;

/// The convolution view's headline, table, charts and inspector, drawn from a result alone. They
/// share one selection: a layer, or a cell of the map.
class ConvBoard : public QWidget {
  Q_OBJECT

 public:
  ConvBoard();

  /// May be null. The selection stays as long as the layers do. `edited` says that the hints are
  /// the user's.
  void setResult(std::shared_ptr<const ConvResult> result, bool edited = false);
  /// Lists layers that no run has timed, or none, with `finding` for a headline.
  void setUntimed(std::shared_ptr<const ConvResult> layers, const QString& finding);
  const std::shared_ptr<const ConvResult>& result() const { return result_; }

  /// Selects the layer that is this node of the model, or else nothing.
  void selectNode(std::optional<NodeId> node);
  /// Null if there is none.
  const ConvLayer* selected() const;

 signals:
  /// The user has chosen a layer or a cell.
  void picked();

 private:
  void select(std::optional<int> layer, std::optional<int> cell);

  Headline* headline_ = new Headline;
  LayerTable* table_;
  LayerInspector* inspector_ = new LayerInspector;
  RooflineChart* roofline_ = new RooflineChart;
  WinnerChart* winners_ = new WinnerChart;
  std::shared_ptr<const ConvResult> result_;
  std::optional<int> layer_;
  std::optional<int> cell_;
};

}  // namespace assay::gui
