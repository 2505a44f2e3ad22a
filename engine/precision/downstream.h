#pragma once

#include "assay/precision/loss_meter.h"

namespace assay {

/// What running one layer otherwise does to the model.
struct LayerEffect {
  MeasuredLoss at_outputs{};
  double snr_db = std::numeric_limits<double>::infinity();  ///< Of the layer's own output.
};

/// Runs once all that one layer cannot affect, and then for each trial only the layer and what lies
/// downstream of it.
class Downstream {
 public:
  /// `samples` are indices into the meter's. If what it must keep of them is very large, it uses
  /// only the first few.
  Downstream(LossMeter& meter, NodeId layer, std::vector<size_t> samples, const Target& target,
             const Monitor& monitor);

  LayerEffect try_plan(const NodePlan& plan, const Monitor& monitor);

 private:
  LossMeter& meter_;
  NodeId layer_;
  std::vector<size_t> samples_;
  Target target_;
  std::optional<SkeletonCompiler> tail_;  // Empty if no judged value depends on the layer.
  TensorStore store_;
  // For each of the samples: the tail's inputs, and then the layer's output in fp32.
  std::vector<TensorStore::Ticket> kept_;
};

}  // namespace assay
