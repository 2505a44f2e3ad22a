#pragma once

#include <functional>

#include "assay/precision/plan_search.h"

namespace assay {

/// Times plans on another runtime, and returns a timing for each. It may throw.
using OutsideTimer = std::function<std::vector<Timing>(std::span<const Plan>, const Monitor&)>;

/// Has a few plans that are within the budget timed by `timer`, and makes the fastest the
/// outcome's. The safest plan is among them, and keeps its place unless another is faster beyond
/// noise.
std::vector<Finalist> run_finalists(PrecisionAnalysis& analysis, const PrecisionRules& rules,
                                    const OutsideTimer& timer, SearchOutcome& outcome,
                                    const Monitor& monitor);

}  // namespace assay
