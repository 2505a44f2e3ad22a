#pragma once

#include <span>

#include "assay/kernels/target.h"
#include "assay/skeleton/samples.h"
#include "experiments/studies/compare/compare_study.h"

namespace assay {

/// Runs both models in Assay's engine, and gives each matched tensor's errors in the order in which
/// the original makes them. `other` takes its inputs in the original's order. Throws InputError and
/// Cancelled.
std::vector<ComparedLayer> compare_layers(const Graph& original, Graph other,
                                          std::span<const Sample> samples, const Target& target,
                                          const Monitor& monitor);

}  // namespace assay
