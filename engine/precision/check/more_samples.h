#pragma once

#include "assay/precision/check/entrant.h"
#include "assay/precision/search/rules.h"

namespace assay {

/// A plan that seems to fit the budget, but that so few samples cannot show to.
struct UnprovenPlan {
  size_t entrant = 0;
  int64_t samples = 0;  ///< In all, that would show it if they were like these.
};

/// The fastest such plan that would beat the chosen one, and that no unreasonable number of samples
/// would prove. `entrants` are as the race left them.
std::optional<UnprovenPlan> fastest_unproven(std::span<const Entrant> entrants,
                                             const Evidence& evidence, const PrecisionRules& rules);

}  // namespace assay
