// What a precision result stores for each node: why it got its scheme, and what runs it.
#pragma once

#include "assay/precision/recommendation.h"
#include "experiments/schema/fields.h"

namespace assay {

/// As the fields `PREFIXtime_ms` and `PREFIXnoise_ms`, which are null for no timing.
void timing_fields(Fields& f, const std::string& prefix, std::optional<Timing>& timing,
                   std::string_view help);

/// Adds to a node's fields. Its weights are among the result's arrays, as "nodes/ID/WHAT". Reading
/// throws InputError for a plan that no analysis could have written.
void planned_node_fields(Fields& f, PrecisionReport& report, NodeId id);

}  // namespace assay
