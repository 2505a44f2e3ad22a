#pragma once

#include "engine/precision/loss/loss_meter.h"

namespace assay {

/// What running one node otherwise does to the model.
struct NodeEffect {
  MeasuredLoss at_outputs{};
  double snr_db = std::numeric_limits<double>::infinity();  ///< Of the layer's own output.
};

/// Runs once all that one layer cannot affect, and then for each trial only the layer and what lies
/// downstream of it.
class Downstream {
 public:
  /// `samples` are indices into the meter's. If what it must keep of them is very large, it uses
  /// only the first few. It runs on from what `earlier` has kept of the same samples, if it can.
  Downstream(LossMeter& meter, NodeId layer, std::vector<size_t> samples, const Downstream* earlier,
             const Target& target, const Monitor& monitor);

  NodeEffect try_plan(const NodePlan& plan, const Monitor& monitor);
  /// Runs only the layer itself.
  double own_snr_db(const NodePlan& plan, const Monitor& monitor);

 private:
  // Gives the `wanted` values for the sample at each place.
  std::function<std::vector<Tensor>(size_t)> head_for(const std::vector<ValueId>& wanted,
                                                      const Downstream* earlier,
                                                      const Monitor& monitor) const;

  LossMeter& meter_;
  NodeId layer_;
  std::vector<size_t> samples_;
  Target target_;
  std::optional<SkeletonCompiler> tail_;  // Empty if no judged value depends on the layer.
  std::vector<GraphInput> frontier_;      // The tail's inputs.
  TensorStore store_;
  // For each of the samples: the tail's inputs, and then the layer's output in fp32.
  std::vector<TensorStore::Ticket> kept_;
};

}  // namespace assay
