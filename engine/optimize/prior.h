#pragma once

#include "assay/optimize/algorithm.h"
#include "assay/optimize/problem_context.h"

namespace assay::optimize {

/// Each algorithm's score on the nearest of the generated problems in prior_table.inc, averaged.
PerAlgorithm<double> prior_scores(const ContextFeatures& features);

}  // namespace assay::optimize
