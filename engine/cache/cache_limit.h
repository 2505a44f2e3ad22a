#pragma once

#include <cstddef>

namespace assay {

/// The most that a cache may hold. Both bounds apply, and 0 means no bound.
struct CacheLimit {
  size_t entries = 0;
  size_t bytes = 0;

  bool allows(size_t entry_count, size_t byte_count) const {
    return (entries == 0 || entry_count <= entries) && (bytes == 0 || byte_count <= bytes);
  }
};

}  // namespace assay
