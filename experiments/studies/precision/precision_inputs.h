#pragma once

#include "assay/graph/graph.h"
#include "assay/skeleton/samples.h"
#include "experiments/studies/precision/precision_study.h"

namespace assay {

/// The options as the flags that give them, for a result's provenance.
std::map<std::string, std::string> describe_options(const PrecisionOptions& options);

/// Reads the samples, or makes some up, and says how in their notes.
Samples samples_for(const PrecisionOptions& options, const Graph& graph, Provenance& provenance,
                    const Monitor& monitor);

}  // namespace assay
