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

/// What one of a trace's shapes costs a model.
struct ShapeCost {
  size_t bytes = 0;
  /// It is built twice. A policy is told one time and charged the other, so that it gains nothing
  /// by keeping the shapes whose timing was merely disturbed.
  double told_build_ms = 1;
  double build_ms = 0;
  double run_ms = 0;
};

struct ShapeCosts {
  std::vector<ShapeCost> of_key{};  ///< Empty with no model, and then all shapes cost alike.
  int64_t requests = 0;             ///< From the start, whose shapes were all built.
  bool has_run_times = false;
};

/// Asks a ConcurrentCache for each request in turn. Its values stand in for skeletons, and have
/// their costs. Leaves the capacity and the bounds to the caller. It only polls the monitor, so it
/// may run on any thread.
CacheRun replay_trace(const PreparedTrace& trace, const NamedPolicy& policy, CacheLimit limit,
                      const ShapeCosts& costs, const Monitor& monitor);

/// A bound on the build time of any policy, even one that knows the future. Belady's rule is none
/// once shapes differ in size or cost.
double least_build_ms(const PreparedTrace& trace, CacheLimit limit, const ShapeCosts& costs);

}  // namespace assay
