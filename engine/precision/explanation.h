#pragma once

#include <map>
#include <string>
#include <vector>

#include "assay/precision/standing.h"

namespace assay {

/// How the search ended.
struct SearchOutcome {
  Selection selection{};
  int held_out_misses = 0;  ///< Plans that were withdrawn for missing the budget when checked.
  /// For each layer of those plans, the held-out loss of the last that it was in.
  std::map<size_t, double> withdrawn_losses{};
  bool was_slower = false;  ///< The plan found was withdrawn for being no faster end to end.
};

/// A recommendation, with its reasons, for every node of the model.
std::map<NodeId, PrecisionRecommendation> explain_nodes(const PrecisionAnalysis& analysis,
                                                        const std::vector<Standing>& standings,
                                                        const SearchOutcome& outcome,
                                                        const PrecisionCriteria& criteria);

/// The verdict's `finding`, from its other fields.
std::string explain_plan(const PrecisionAnalysis& analysis, const PlanVerdict& verdict,
                         const SearchOutcome& outcome, const PrecisionCriteria& criteria);

}  // namespace assay
