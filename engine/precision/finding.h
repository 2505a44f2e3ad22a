#pragma once

#include <string>

#include "assay/precision/plan_search.h"

namespace assay {

/// The speed-up that the criteria are held to: on the user's runtime if it was timed there.
double decisive_speedup(const PrecisionReport& report);

/// The verdict's `finding`, from the rest of the report.
std::string explain_plan(const PrecisionAnalysis& analysis, const PrecisionReport& report,
                         const SearchOutcome& outcome, const PrecisionCriteria& criteria);

}  // namespace assay
