#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "assay/core/monitor.h"
#include "assay/graph/graph_summary.h"
#include "assay/precision/checked_export.h"
#include "assay/precision/recommendation.h"
#include "assay/skeleton/samples.h"
#include "engine/precision/loss/custom_loss.h"
#include "engine/skeleton/image_feed.h"
#include "experiments/studies/precision/runtime_choice.h"
#include "experiments/studies/study.h"

namespace assay {

struct PrecisionOptions {
  RunOptions run{};
  std::filesystem::path model{};
  std::filesystem::path samples{};        ///< Empty for seeded synthetic inputs.
  std::map<std::string, Shape> shapes{};  ///< Of synthetic inputs, for symbolic dimensions.
  PrecisionCriteria criteria{};
  LossMetric metric = LossMetric::Auto;
  CostMeasure cost = CostMeasure::Time;
  std::vector<Scheme> schemes{};  ///< Those allowed; empty allows all.
  std::vector<SchemePin> pins{};
  ImageOptions images{};
  SequenceOptions sequences{};
  PrecisionStrategy strategy{};
  std::map<std::string, PrecisionProfile> profiles{};  ///< By operator type.
  std::map<std::string, double> output_budgets{};      ///< By name, in place of the criteria's.
  int weight_bits = 0;  ///< 7 or 8; 0 leaves them to the runtime's dialect.
  RuntimeOptions runtime{};
  /// A shell command that times an ONNX file, with {} for its path. It takes the runtime's place.
  std::string measure_with{};
  std::filesystem::path export_path{};              ///< Empty for no export.
  std::shared_ptr<const CustomLoss> custom_loss{};  ///< For LossMetric::Custom. No flag gives it.
  std::map<NodeId, Scheme> pick{};                  ///< As in PrecisionRules.
  /// Finishes the analysis after so many steps: first the layers, and then the plans of the front.
  std::optional<int64_t> until{};
  std::optional<int64_t> max_bytes{};  ///< As in PrecisionRules. The cost must be size.
  bool remeasures = false;             ///< As in AnalysisOptions.
};

/// The one named, or else ONNX Runtime if any file is written, and Assay's own engine if none is.
std::string runtime_of(const PrecisionOptions& options);

/// Loads it, with a worker for any nodes that Assay cannot run.
Graph model_for(const PrecisionOptions& options, Provenance& provenance, const Monitor& monitor);

struct ExportedModel {
  std::string path;
  ExportCheck check;
};

/// Grows while the study runs: first the graph, then the layers' losses and the front, one by one,
/// and then the rest.
struct PrecisionResult {
  Provenance provenance;
  PrecisionCriteria criteria;
  LossMetric metric = LossMetric::Auto;
  CostMeasure cost = CostMeasure::Time;
  GraphSummary graph;
  PrecisionReport report;
  bool finished = false;  ///< Until then, the report has only `nodes`' candidates and `front`.
  std::optional<ExportedModel> exported{};
  /// Set if it was opened without its arrays: why. The plan then has no weights, and cannot run.
  std::string arrays_problem{};
  std::vector<SamplePicture> pictures{};  ///< Of the first samples, if they are images.
};

/// Whether its speed-ups are measured, and not ratios of bitops. Under size cost that is known only
/// once it has finished.
inline bool is_timed(const PrecisionResult& result) {
  return result.cost == CostMeasure::Time || result.report.verdict.time;
}

/// Called on the job's own thread whenever the result has grown.
using PrecisionWatcher = std::function<void(const PrecisionResult&)>;

/// The main job.
/// Throws InputError for bad input, and Cancelled.
PrecisionResult run_precision(const PrecisionOptions& asked, const Monitor& monitor = {},
                              const PrecisionWatcher& on_update = {});

/// Writes a finished result's model to `options.export_path`, and checks it on the samples. Of the
/// other options it reads only the model, the samples and how to run. Throws InputError if the plan
/// is for another model.
ExportedModel export_result(const PrecisionResult& result, const PrecisionOptions& options,
                            const Monitor& monitor = {});

/// Reads the samples, or makes some up, and says how in their notes.
Samples samples_for(const PrecisionOptions& options, const Graph& graph, Provenance& provenance,
                    const Monitor& monitor);

inline const auto& names_of(LossMetric /*value*/) { return kLossMetricNames; }
inline const auto& names_of(CostMeasure /*value*/) { return kCostMeasureNames; }

void fields(OptionList& list, PrecisionOptions& options);
void fields(Fields& f, PrecisionResult& result);
void describe(Document& document, const PrecisionResult& result);

}  // namespace assay
