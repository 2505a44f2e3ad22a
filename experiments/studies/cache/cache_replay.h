#pragma once

#include <span>

#include "assay/cache/cache_limit.h"
#include "assay/cache/policies.h"
#include "assay/core/monitor.h"
#include "engine/cache/trace_keys.h"
#include "experiments/studies/cache/cache_result.h"

namespace assay {

/// A trace, ready to be replayed any number of times.
struct PreparedTrace {
  /// `source` must have a request. `histogram_column` indexes its columns.
  PreparedTrace(Trace source, std::string name, size_t histogram_column);

  Trace trace;
  TraceKeys keys;
  TraceSummary summary;
  std::vector<size_t> popular_keys;  ///< Of `summary.popular`.
};

/// A policy and the limit that it keeps to.
struct CacheSetting {
  /// A policy that never evicts gets no limit.
  CacheSetting(const NamedPolicy& chosen, int64_t capacity, int64_t max_bytes);

  AnyPolicy make_policy(const TraceKeys& keys) const;

  const NamedPolicy* policy;
  CacheLimit limit;
};

/// Asks a ConcurrentCache for each request in turn. Its values stand in for skeletons, and have
/// the sizes in `bytes_of_key`, or none if that is empty. Leaves `belady_hits` to the caller.
/// It only polls the monitor, so it may run on any thread.
CacheRun replay_trace(const PreparedTrace& trace, const CacheSetting& setting,
                      std::span<const size_t> bytes_of_key, const Monitor& monitor);

}  // namespace assay
