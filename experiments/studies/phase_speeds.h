// How results store and show the times of a decoder's prompt and of each new token.
#pragma once

#include <vector>

#include "assay/skeleton/phase.h"
#include "experiments/studies/study.h"

namespace assay {

inline const auto& names_of(Phase /*value*/) { return kPhaseNames; }

void phase_fields(Fields& f, std::vector<PhaseSpeed>& phases);

/// Adds a note, if there are any.
void add_phase_speeds(Document& document, const std::vector<PhaseSpeed>& phases);

}  // namespace assay
