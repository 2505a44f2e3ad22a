#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace assay {

/// The most that a cache may hold. Both bounds apply, and 0 means no bound.
struct CacheLimit {
  /// Suits values of about one size. It is also the capacity that a policy is made with.
  size_t entries = 0;

  /// Suits values of very different sizes. One that is past this by itself is never stored, and so
  /// is built again for every request.
  size_t bytes = 0;

  bool allows(size_t entry_count, size_t byte_count) const {
    return (entries == 0 || entry_count <= entries) && (bytes == 0 || byte_count <= bytes);
  }

  /// The limit as one number, for a policy that divides it among queues. 0 if there is none.
  size_t total_weight() const { return bytes > 0 ? bytes : entries; }

  /// How much of that a value takes, under whichever bound it presses harder on. Never 0.
  size_t weight_of(size_t value_bytes) const {
    if (bytes == 0) return 1;
    return std::max({value_bytes, entries > 0 ? bytes / entries : 0, size_t{1}});
  }
};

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
