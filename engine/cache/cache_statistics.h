#pragma once

#include <cstdint>

namespace assay {

/// Counts since the cache was made, and what it holds now.
struct CacheStatistics {
  int64_t hits = 0;       ///< Requests that built nothing, even if they waited for another's build.
  int64_t misses = 0;     ///< Requests that called their builder, even if it threw.
  int64_t evictions = 0;  ///< Entries that the policy gave up. Removals do not count.
  int64_t oversized = 0;  ///< Values not stored because each alone is past the byte limit.
  int64_t entries = 0;
  int64_t bytes = 0;
  double build_ms = 0;  ///< Time spent in builders, summed over threads.
};

}  // namespace assay
