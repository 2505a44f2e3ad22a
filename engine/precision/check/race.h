#pragma once

#include "assay/precision/check/entrant.h"
#include "assay/precision/search/rules.h"

namespace assay {

/// Settles every entrant's fate, and returns the place of the chosen one. The first entrant is the
/// plan to fall back on, which loses only to one that is faster beyond noise.
///
/// 1. Heats: each plan is timed briefly, and those that cannot win are put out.
/// 2. The rest are put in order, safest first, and tested on the held-out samples until one's
///    upper bound misses the budget (fixed-sequence testing). The order is fixed before any is
///    looked at, so the chance that any plan over the budget passes is that of one test.
/// 3. Final: the fastest few that passed are timed at length beside the untouched file.
///
/// Where the cost is bitops, the predicted costs stand for the times.
size_t run_race(std::span<Entrant> entrants, const Evidence& evidence, const PrecisionRules& rules,
                PlanTester& tester, const Monitor& monitor);

}  // namespace assay
