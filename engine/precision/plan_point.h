#pragma once

#include "assay/precision/precision_analysis.h"

namespace assay {

/// How long a plan on the front is timed, and how long the chosen one is.
inline constexpr double kFrontTimingMs = 200;
inline constexpr double kVerdictTimingMs = 1000;

/// Measures a plan's place on the chart of loss against speed-up.
PlanPoint measure_point(PrecisionAnalysis& analysis, const Selection& selection,
                        const Monitor& monitor);

/// The same for the fixed rule.
PlanPoint measure_fixed_rule(PrecisionAnalysis& analysis, const Monitor& monitor);

}  // namespace assay
