#pragma once

#include <string>
#include <vector>

#include "assay/cache/trace_keys.h"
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

}  // namespace assay
