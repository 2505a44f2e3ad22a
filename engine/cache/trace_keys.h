#pragma once

#include <vector>

#include "engine/formats/trace.h"

namespace assay {

/// A policy may count keys by their hashes, so every cache of a trace's shapes uses this one. For
/// one column, it is the size itself.
size_t hash_of_shape(std::span<const int64_t> shape);

/// A trace's distinct shapes, numbered from 0 in order of first appearance.
struct TraceKeys {
  std::vector<size_t> of_request;     ///< Cache keys, and what BeladyPolicy is built from.
  std::vector<size_t> first_request;  ///< For each key, the row of the trace that has its shape.
  std::vector<size_t> hashes;         ///< For each key, its hash_of_shape().

  static TraceKeys of(const Trace& trace);

  /// The hits of an LRU cache of each of the rising `capacities`, from one pass over the trace.
  /// Capacities count entries, or the keys' `weights` if there are any, and must then be at least
  /// the greatest of those.
  std::vector<int64_t> lru_hits(std::span<const int64_t> capacities,
                                std::span<const int64_t> weights = {}) const;
};

}  // namespace assay
