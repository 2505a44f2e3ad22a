#pragma once

#include <cstddef>

#include "assay/core/aligned_buffer.h"
#include "assay/core/monitor.h"

namespace assay {

/// Reading this many bytes on `threads` threads leaves nothing else in their caches.
size_t bytes_that_flush_caches(int threads);

/// Reads a buffer of its own, which pushes other data out of the caches.
class CacheSweeper {
 public:
  explicit CacheSweeper(int threads) : threads_(threads) {}

  /// Makes the buffer at least this large.
  void reserve(size_t bytes, const Monitor& monitor = {});
  /// Each thread fetches its share of the next `bytes`, starting over where the buffer has too few.
  void sweep(size_t bytes);

 private:
  int threads_;
  AlignedBuffer buffer_;
  size_t next_ = 0;
};

}  // namespace assay
