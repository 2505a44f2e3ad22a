#pragma once

// Start here. The main job is a pipeline, in which each stage is a function of the one before:
//
//   model, samples → Evidence → proposals → shortlist → race → report
//                    evidence/   search/     check/      check/  explain/
//
// PrecisionAnalysis measures the Evidence, and later any whole plan that it is asked about.
// select() runs the rest. loss/ says what a loss is.

#include <functional>
#include <map>

#include "assay/precision/precision_analysis.h"
#include "assay/precision/search/rules.h"

namespace assay {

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
                         const std::function<void(const PlanPoint&)>& on_point = {}) const;
};

/// How many inputs are made up when there are no samples.
inline constexpr int kSyntheticSampleCount = 16;

}  // namespace assay
