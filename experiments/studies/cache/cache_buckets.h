#pragma once

#include "assay/core/monitor.h"
#include "assay/formats/trace.h"
#include "experiments/studies/cache/cache_result.h"

namespace assay {

/// Learns `count` edges for one column from the first half of a trace, and replays the second half
/// with that column rounded up and the others as they are. Throws InputError for a count or a
/// capacity below 1, or fewer than two requests.
BucketReport judge_buckets(const Trace& trace, size_t column, int64_t count, int64_t capacity,
                           const Monitor& monitor);

}  // namespace assay
