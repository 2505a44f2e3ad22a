#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "assay/graph/graph_summary.h"
#include "assay/precision/layer_evidence.h"
#include "assay/precision/plan_timer.h"

namespace assay {

struct AnalysisOptions {
  LossMetric metric = LossMetric::L2;
  CostMeasure cost = CostMeasure::Time;
  Target target{};
  uint64_t seed = 1;  ///< Decides which samples are held out, and any synthetic ones.
};

/// The layers that a plan runs in int8, as indices into PrecisionAnalysis::layers().
using Selection = std::set<size_t>;

/// A model with its calibration, and each layer's cost and effect on the outputs. Making it is the
/// slow part of the job; plans for any number of budgets can then be chosen from it.
class PrecisionAnalysis {
 public:
  /// A quarter of the samples are held out, and take no part in calibration or search. Throws
  /// InputError if the model cannot run, or a sample does not fit or is not finite, and Cancelled.
  PrecisionAnalysis(const Graph& graph, Samples samples, const AnalysisOptions& options = {},
                    const Monitor& monitor = {});

  const AnalysisOptions& options() const { return options_; }
  const GraphSummary& summary() const { return summary_; }
  const std::vector<LayerEvidence>& layers() const { return layers_; }
  bool is_synthetic() const { return samples_.synthetic; }
  std::span<const Sample> search_samples() const;
  std::span<const Sample> held_out_samples() const;

  /// Each layer's cheapest algorithm in its scheme.
  Plan plan_for(const Selection& selection) const;
  /// The sum of the layers' own costs.
  double layer_cost(const Selection& selection) const;

  /// Measured on the search samples, once for each selection.
  const MeasuredLoss& search_loss(const Selection& selection, const Monitor& monitor);
  /// There must be held-out samples.
  LossEstimate held_out_loss(const Selection& selection, const Monitor& monitor) const;

  /// Times the plan and the best fp32 plan by turns.
  SpeedComparison time_against_fp32(const Selection& selection, double duration_ms,
                                    const Monitor& monitor) const;

 private:
  void find_layers(const std::map<NodeId, NodeWork>& work, const Monitor& monitor);
  void time_candidates(const Monitor& monitor);
  void measure_sensitivities(const Monitor& monitor);

  AnalysisOptions options_;
  SkeletonCompiler compiler_;
  Samples samples_;  // With the held-out ones last.
  PlanTimer timer_;
  GraphSummary summary_;
  std::vector<LayerEvidence> layers_;
  std::unique_ptr<LossMeter> search_meter_;
  std::map<Selection, MeasuredLoss> search_losses_;
};

}  // namespace assay
