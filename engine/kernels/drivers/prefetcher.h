#pragma once

#include <array>
#include <cstdint>

#include "assay/core/aligned_buffer.h"

namespace assay {

/// Asks for the next block of each of some streams, in instalments. Spread over the work on the
/// present block, they keep memory busy while that work stays inside the cache.
template <size_t MaxStreams>
class Prefetcher {
 public:
  Prefetcher(int64_t block_bytes, int64_t instalments)
      : instalment_bytes_(round_up(ceil_div(block_bytes, instalments), kAlignment)) {}

  void clear() { streams_ = 0; }
  /// `start` may be the end of its buffer, since a prefetch never faults.
  void add(const void* start) { next_[streams_++] = reinterpret_cast<uintptr_t>(start); }

  void request_instalment() {
    for (size_t stream = 0; stream < streams_; ++stream) {
      const uintptr_t end = next_[stream] + instalment_bytes_;
      for (uintptr_t line = next_[stream]; line < end; line += kAlignment) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): no pointer may run past its buffer.
        __builtin_prefetch(reinterpret_cast<const void*>(line));
      }
      next_[stream] = end;
    }
  }

 private:
  uintptr_t instalment_bytes_;
  std::array<uintptr_t, MaxStreams> next_{};
  size_t streams_ = 0;
};

}  // namespace assay
