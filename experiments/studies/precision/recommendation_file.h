#pragma once

#include "assay/precision/recommendation.h"
#include "experiments/studies/result_file.h"

namespace assay {

/// As the fields `PREFIXtime_ms` and `PREFIXnoise_ms`, which are null for no timing.
void write_timing(const std::optional<Timing>& timing, const std::string& prefix, Json& fields);
std::optional<Timing> read_timing(const Json& fields, const std::string& prefix);

/// Adds to a node's fields.
void write_recommendation(const PrecisionRecommendation& node, Json& fields);
PrecisionRecommendation read_recommendation(const Json& fields);

}  // namespace assay
