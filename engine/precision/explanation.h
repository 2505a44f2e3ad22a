#pragma once

#include <map>

#include "assay/precision/plan_search.h"

namespace assay {

/// A recommendation, with its reasons, for every node of the model.
std::map<NodeId, PrecisionRecommendation> explain_nodes(const PrecisionAnalysis& analysis,
                                                        const PlanSearch& search,
                                                        const SearchOutcome& outcome);

}  // namespace assay
