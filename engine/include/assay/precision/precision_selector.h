#pragma once

// Choosing each node's precision. For one budget, call analyze_graph(). To get a plan that can be
// run or exported, or to try several budgets, measure once and then select:
//
//   const Graph graph = import_onnx("model.onnx");
//   PrecisionAnalysis analysis(graph, read_samples(graph, "samples.npz"));
//   const PrecisionReport report = AutomaticPrecisionSelector().select(analysis);
//   const std::string file = encode_onnx(graph, report.plan);

#include <filesystem>
#include <functional>
#include <map>
#include <memory>

#include "assay/precision/recommendation.h"
#include "assay/runtimes/runtime.h"
#include "assay/skeleton/samples.h"

namespace assay {

struct CustomLoss;

/// What an analysis measures, and where. Changing any of it needs a new analysis.
struct AnalysisOptions {
  /// What the budget is a budget of. Auto suits any model. Choose Cosine for embeddings, or Kl for
  /// a language model's logits, to have the budget in the terms that you care about. Top1 and
  /// Accuracy count answers, and so need about 300 samples to show that a classifier is within 2%.
  LossMetric metric = LossMetric::Auto;

  /// What is minimised. Time is measured, so it finds what is really faster in the runtime, but
  /// varies a little from run to run. Bitops needs no runtime and gives the same plan for a seed on
  /// any number of threads. Use it for hardware that you cannot time on; its plans may well be
  /// slower than fp32 on a CPU. Size is as repeatable, and needs a runtime only to report times.
  CostMeasure cost = CostMeasure::Time;

  /// The vector path and threads of Assay's own engine, in which each node's loss is always
  /// measured. If the plan is for that engine, give the threads that you will deploy with.
  Target target{};

  /// Decides which samples are held out, and any synthetic ones. Trying seeds until a better plan
  /// passes uses up the held-out samples, and the 95% then no longer holds.
  uint64_t seed = 1;

  /// 7 or 8 gives every 8-bit scheme such weights, and 0 leaves them to the runtime's dialect. Use
  /// 7 when the plan will run on x86 CPUs without VNNI and cannot be timed there: their quickest
  /// kernels saturate on wider weights. It doubles the weights' rounding error.
  int weight_bits = 0;

  /// Where the plan will run, and so where it is timed: see make_worker_runtime(). Null for Assay's
  /// own engine. A plan that is fast in one runtime is often slow in another.
  std::shared_ptr<Runtime> runtime{};

  /// Names that runtime, such as "onnxruntime", when `runtime` is null because nothing is timed.
  /// It decides which schemes are offered and how an export spells them. Empty for Assay's own.
  std::string dialect{};

  /// For LossMetric::Custom, and only for that. The Python package makes one from a function.
  std::shared_ptr<const CustomLoss> custom_loss{};

  /// Gets each layer's candidates as soon as their losses are measured, before they have times.
  std::function<void(NodeId, const PrecisionRecommendation&)> on_node{};

  /// Asked before each layer is measured, and by select() before each plan of the front. Once it
  /// says no, the job finishes with what it has: nodes that were not measured stay in fp32, and the
  /// plan is checked as any other. It may block, to pause the job.
  std::function<bool()> may_go_on{};

  /// If given, all that is measured is kept there as it comes, and an analysis of the same model,
  /// samples and options starts from it. The folder is held to a few gigabytes.
  std::filesystem::path evidence_folder{};
  /// Whatever else its times depend on that the runtime's identity does not say.
  std::string evidence_key{};
  /// Replaces what is kept, as you may want after timing on a busy machine.
  bool remeasures = false;
};

class MeasuredModel;

/// A model with its calibration, and each node's loss and cost in each scheme. Making it is the
/// slow part of the job; plans for any number of budgets can then be selected from it. One thread
/// at a time may use it.
class PrecisionAnalysis {
 public:
  /// The samples should be independent draws of what the model will see, since the bound speaks
  /// only for inputs like them. Repeated ones count once. A third to a half are held out, and take
  /// no part in calibration or search. Throws InputError if the model cannot run, or a sample does
  /// not fit or is not finite, and Cancelled.
  PrecisionAnalysis(const Graph& graph, Samples samples, const AnalysisOptions& options = {},
                    const Monitor& monitor = {});
  PrecisionAnalysis(PrecisionAnalysis&& other) noexcept;
  PrecisionAnalysis& operator=(PrecisionAnalysis&& other) noexcept;
  ~PrecisionAnalysis();

  /// With the runtime and the dialect filled in.
  const AnalysisOptions& options() const;
  /// For Assay's own use: the class is in no installed header.
  MeasuredModel& measured() { return *measured_; }

 private:
  std::unique_ptr<MeasuredModel> measured_;
};

/// Chooses each node's scheme by measurement: the cheapest plan whose loss at the model's outputs
/// is within the budget at 95% confidence. Its `criteria`, `strategy`, `operation_profiles`, `pins`
/// and `output_budgets` may be changed between uses.
class AutomaticPrecisionSelector : public PrecisionRules {
 public:
  explicit AutomaticPrecisionSelector(PrecisionCriteria wanted = {}) { criteria = wanted; }

  static AutomaticPrecisionSelector with_strategy(PrecisionCriteria criteria,
                                                  PrecisionStrategy strategy);

  /// The whole job in one call. Without samples it times seeded synthetic inputs, gives only
  /// schemes that need no calibration, and has a confidence of 0. Throws InputError and Cancelled.
  std::map<NodeId, PrecisionRecommendation> analyze_graph(const Graph& graph, Samples samples = {},
                                                          const AnalysisOptions& options = {},
                                                          const Monitor& monitor = {}) const;

  /// Chooses a plan from an analysis, which may be used again for other criteria, and checks it on
  /// the held-out samples. `on_point` gets each plan of the front as it is measured. Criteria
  /// that cannot be met are a result, not an error.
  PrecisionReport select(PrecisionAnalysis& analysis, const Monitor& monitor = {},
                         const std::function<void(const PlanPoint&)>& on_point = {}) const {
    return select(analysis.measured(), monitor, on_point);
  }
  PrecisionReport select(MeasuredModel& analysis, const Monitor& monitor = {},
                         const std::function<void(const PlanPoint&)>& on_point = {}) const;
};

/// How many inputs are made up when there are no samples.
inline constexpr int kSyntheticSampleCount = 16;

}  // namespace assay
