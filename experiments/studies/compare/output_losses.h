#pragma once

#include <span>

#include "assay/runtimes/runtime.h"
#include "assay/skeleton/samples.h"
#include "experiments/studies/compare/compare_study.h"

namespace assay {

/// The loss of each of the original's outputs when both files run in `runtime`, judged as a plan's
/// is, and so without a decoder's cache. `other` has its inputs and outputs in the original's
/// order. Throws InputError and Cancelled.
std::vector<ComparedOutput> compare_outputs(Runtime& runtime, const Graph& original,
                                            const Graph& other, std::span<const Sample> samples,
                                            LossMetric metric, const Target& target,
                                            const Monitor& monitor);

}  // namespace assay
