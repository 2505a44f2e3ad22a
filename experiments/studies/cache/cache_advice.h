#pragma once

#include <optional>

#include "assay/core/monitor.h"
#include "engine/formats/trace.h"
#include "experiments/studies/cache/cache_result.h"

namespace assay {

/// Learns `count` edges for one column from the first half of a trace, and replays the second half
/// with that column rounded up and the others as they are. Throws InputError for a count or a
/// capacity below 1, or fewer than two requests.
BucketReport judge_buckets(const Trace& trace, size_t column, int64_t count, int64_t capacity,
                           const Monitor& monitor);

/// The smallest capacity whose best hit rate is close to the best of all, and the best policy at
/// it, with LRU kept unless another is clearly better. It chooses among `result.runs`, and never
/// an oracle or a policy that does not evict: with only those, it advises on LRU's capacity.
///
/// Where every shape was built, the share of build time saved takes the hit rate's place. A cache
/// must fit the memory that it would be allowed in use.
///
/// Where rounding sizes up would help much more than that cache, the advice leads with it. For that
/// it tries buckets on `trace`, unless the result has some. Their padding must cost less than
/// the building: `run_ms` is what the requests that were built take to run, or 0 if that is not
/// known. Empty if no run has a capacity.
std::optional<CacheAdvice> advise_on_cache(const CacheResult& result, const Trace& trace,
                                           double run_ms, const Monitor& monitor);

}  // namespace assay
