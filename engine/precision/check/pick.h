#pragma once

#include "engine/precision/check/check.h"

namespace assay {

/// After the race: makes the user's pick the chosen plan, tests it on the held-out samples and
/// times it, whatever the results. `allowed` are the picked_permissions(). Of the candidates that
/// have those schemes it takes the fastest, preferring any within the budget; if none has them, it
/// adds `otherwise`. Returns its place. Throws InputError if the runtime refuses it.
size_t take_pick(std::vector<CandidatePlan>& candidates, const Evidence& evidence,
                 std::span<const Permission> allowed, CandidatePlan otherwise, PlanTester& tester,
                 const Monitor& monitor);

}  // namespace assay
