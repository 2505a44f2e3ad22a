#pragma once

#include "assay/precision/check/entrant.h"
#include "assay/precision/search/rules.h"

namespace assay {

/// For each node of the Evidence, the probability that it would get the same scheme from other
/// samples and timings. The samples are drawn again with replacement, and the times within their
/// noise. The search and the race are then run again on those figures, with no model.
/// `entrants` are as the race left them.
std::vector<double> confidences(const Evidence& evidence, const PrecisionRules& rules,
                                std::span<const Entrant> entrants, uint64_t seed, int threads,
                                const Monitor& monitor);

}  // namespace assay
