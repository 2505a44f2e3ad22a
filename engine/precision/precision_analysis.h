#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "assay/graph/graph_summary.h"
#include "assay/precision/layer_evidence.h"
#include "assay/precision/plan_timer.h"
#include "assay/precision/quantized_model.h"

namespace assay {

struct AnalysisOptions {
  LossMetric metric = LossMetric::L2;
  CostMeasure cost = CostMeasure::Time;
  Target target{};
  uint64_t seed = 1;  ///< Decides which samples are held out, and any synthetic ones.
  /// 8, or 7, which loses more but lets ONNX Runtime use its quickest kernels.
  int weight_bits = 8;
};

/// A model with its calibration, and each layer's cost and effect on the outputs. Making it is the
/// slow part of the job; plans for any number of budgets can then be chosen from it. It remembers
/// what it has measured of whole plans. One thread at a time may use it.
class PrecisionAnalysis {
 public:
  /// A quarter of the samples are held out, and take no part in calibration or search. Throws
  /// InputError if the model cannot run, or a sample does not fit or is not finite, and Cancelled.
  PrecisionAnalysis(const Graph& graph, Samples samples, const AnalysisOptions& options = {},
                    const Monitor& monitor = {});

  const AnalysisOptions& options() const { return options_; }
  const GraphSummary& summary() const { return summary_; }
  const std::vector<LayerEvidence>& layers() const { return layers_; }
  const std::vector<LayerLink>& links() const { return links_; }
  bool is_synthetic() const { return samples_.synthetic; }
  std::span<const Sample> search_samples() const;
  std::span<const Sample> held_out_samples() const;
  /// For each of the model's outputs, the places of its parts in a MeasuredLoss.
  const std::vector<std::vector<size_t>>& output_parts() const { return output_parts_; }

  /// Every layer that has the scheme in it, and the others in fp32.
  Selection all_in(Scheme scheme) const;
  /// Each layer's cheapest algorithm in its scheme.
  Plan plan_for(const Selection& selection) const;
  /// The fixed rule's: every layer in int8, with min-max ranges and no refinement.
  Plan plain_int8_plan() const;

  const MeasuredLoss& search_loss(const Selection& selection, const Monitor& monitor);
  const MeasuredLoss& plain_int8_loss(const Monitor& monitor);
  /// On the search samples, if there was only one.
  const MeasuredLoss& held_out_loss(const Selection& selection, const Monitor& monitor);
  /// The outputs for the worst samples of that.
  std::vector<WorstSample> worst_samples(const Selection& selection, const Monitor& monitor);

  /// Times the plan and the best fp32 plan by turns, for at least `duration_ms`.
  SpeedComparison time_against_fp32(const Plan& plan, double duration_ms,
                                    const Monitor& monitor) const;
  SpeedComparison time_against_fp32(const Selection& selection, double duration_ms,
                                    const Monitor& monitor);

 private:
  void describe_layers(const Monitor& monitor);
  void find_output_parts();
  void complete_candidates();
  // With the algorithms left to the cost model, so that no timing bears on a loss.
  Plan untimed_plan(const Selection& selection) const;

  AnalysisOptions options_;
  SkeletonCompiler compiler_;
  Samples samples_;  // With the held-out ones last.
  PlanTimer timer_;
  GraphSummary summary_;
  QuantizedModel quantized_;
  std::vector<LayerEvidence> layers_;  // In step with quantized_.layers.
  std::vector<LayerLink> links_;
  std::vector<std::vector<size_t>> output_parts_;
  std::unique_ptr<LossMeter> search_meter_;
  std::unique_ptr<LossMeter> held_out_meter_;
  std::map<Selection, MeasuredLoss> search_losses_;
  std::map<Selection, MeasuredLoss> held_out_losses_;
  std::optional<MeasuredLoss> plain_int8_loss_;
  std::map<Selection, std::pair<double, SpeedComparison>> speeds_;  // With the duration.
};

}  // namespace assay
