#pragma once

#include "engine/precision/check/shortlist.h"

namespace assay {

/// In place of the race, where the least loss within a size is asked for. Adds the search's plan
/// for that size to `candidates`, settles all their outcomes, and returns the place of the one that
/// loses least on the search samples and really fits, or else of the smallest. Only that one sees
/// the held-out samples.
size_t choose_within_size(std::vector<CandidatePlan>& candidates, int64_t max_bytes,
                          const Evidence& evidence, const PlanModel& model, PlanTester& tester,
                          const Monitor& monitor);

}  // namespace assay
