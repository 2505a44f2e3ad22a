#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "assay/graph/graph_summary.h"
#include "assay/precision/precision_selector.h"
#include "engine/precision/evidence_store.h"
#include "engine/precision/loss/loss_meter.h"
#include "engine/quantize/quantized_model.h"

namespace assay {

/// What a PrecisionAnalysis holds: a model with its calibration, and the Evidence on each node. It
/// runs and times any whole plan that it is asked about, and remembers the answers.
class MeasuredModel : public PlanTester {
 public:
  /// Repeated samples count once. Some are held out, and take no part in calibration or search.
  /// Throws InputError if the model cannot run, or a sample does not fit or is not finite, and
  /// Cancelled.
  MeasuredModel(const Graph& graph, Samples samples, const AnalysisOptions& options = {},
                const Monitor& monitor = {});

  const AnalysisOptions& options() const { return options_; }
  const RuntimeIdentity& runtime() const { return identity_; }
  const GraphSummary& summary() const { return summary_; }
  const Evidence& evidence() const { return evidence_; }
  std::span<const Sample> search_samples() const;
  std::span<const Sample> held_out_samples() const;
  size_t repeated_samples() const { return repeated_samples_; }
  /// For each node that simplifying has folded into another, that one.
  const std::map<NodeId, NodeId>& hosts() const { return hosts_; }

  Plan plan_for(const Selection& selection) const;
  /// Every node that can in the fixed rule's scheme, with min-max ranges and no refinement.
  Plan fixed_rule_plan() const;

  MeasuredLoss search_loss(const Selection& plan, bool is_thorough,
                           const Monitor& monitor) override;
  /// On the search samples, if there was only one.
  MeasuredLoss held_out_loss(const Selection& plan, const Monitor& monitor) override;
  int64_t bytes(const Selection& plan) override;
  bool is_timed() const override { return options_.cost == CostMeasure::Time; }
  bool is_slow_to_load() const override;
  std::vector<Speed> time(std::span<const Selection> plans, Round round,
                          const Monitor& monitor) override;

  /// Whether plans can be timed though their times decide nothing.
  bool reports_times() const { return options_.cost == CostMeasure::Size && options_.runtime; }
  bool reuses_times() const { return reuses_times_; }
  /// Adds what has been measured to the folder of the options, if they name one.
  void keep_measurements();
  /// For the end of a job, however it ends: the runtime may be another by the next.
  void unload() { original_.reset(); }

  /// Its loss on the search samples, and its speed if plans are timed.
  const CandidatePlan& fixed_rule(const Monitor& monitor);
  /// The outputs for the held-out samples on which the plan does worst.
  std::vector<WorstSample> worst_samples(const Selection& plan, const Monitor& monitor);
  /// What the runtime makes of a plan. Empty if it cannot tell.
  std::vector<KernelProfile> kernels_of(const Selection& plan, const Monitor& monitor);

 private:
  bool runs_in_runtime() const {
    return (is_timed() || reports_times()) && options_.runtime->can_run();
  }
  bool has_large_weights() const;
  void open_store();
  void quantize(const Monitor& monitor);
  void list_nodes(const Monitor& monitor);
  void list_outputs();
  void measure_nodes(const Monitor& monitor);
  void measure_node_costs(const Monitor& monitor);
  void report_roundings();
  std::vector<Speed> time_plans(std::span<const Plan> plans, const TimingEffort& effort,
                                const Monitor& monitor);
  TimingEffort effort_for(Round round) const;
  size_t quick_sample_count() const;
  // `repeats` is set for the search samples, as in LossColumn::estimate().
  MeasuredLoss with_bounds(const Selection& plan, MeasuredLoss loss,
                           std::optional<double> repeats = {}) const;
  MeasuredLoss run_held_out(const Selection& plan, const Monitor& monitor);
  LossMeter& final_meter() { return held_out_meter_ ? *held_out_meter_ : *search_meter_; }

  AnalysisOptions options_;
  RuntimeIdentity identity_;
  RuntimeModel model_;
  Samples samples_;  // With the held-out ones last.
  size_t repeated_samples_ = 0;
  std::vector<Route> routes_;
  GraphSummary summary_;
  std::map<NodeId, NodeId> hosts_;
  QuantizedModel quantized_;
  Measurements measurements_;
  Evidence& evidence_ = measurements_.evidence;
  PlanMeasurements& known_ = measurements_.plans;
  bool was_refused_ = false;
  std::optional<EvidenceStore> store_;
  bool reuses_times_ = false;
  // Kept between the timings of one job if it is large, and so slow to load. See
  // has_large_weights().
  std::shared_ptr<Session> original_;
  std::unique_ptr<LossMeter> search_meter_;
  std::unique_ptr<LossMeter> held_out_meter_;
};

}  // namespace assay
