#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/formats/trace.h"

namespace assay {

struct TraceGeneratorOptions {
  int64_t requests = 20'000;
  int64_t shapes = 500;   ///< The lengths that recur are 1 to this.
  double skew = 1.0;      ///< The r-th most popular has weight 1 / r^skew. 0 is uniform.
  int64_t period = 2000;  ///< Requests from one scan, or one drift, to the next.
  uint64_t seed = 1;
};

/// Makes synthetic traces with one column, "length". The same options give the same trace on every
/// platform.
struct TraceGenerator {
  std::string_view name;
  std::string_view summary;  ///< One sentence.
  /// Gives the length of each request, when called with 0, 1, 2 and so on.
  using Lengths = std::function<int64_t(int64_t request)>;
  Lengths (*make)(const TraceGeneratorOptions& checked_options);

  /// Both throw an InputError for an option that is out of range.
  Lengths start(const TraceGeneratorOptions& options) const;
  Trace generate(const TraceGeneratorOptions& options) const;
};

/// "zipf", "loop", "scan" and "drifting".
std::span<const TraceGenerator> trace_generators();

/// Ignores letter case. Throws an InputError that lists the valid names.
const TraceGenerator& find_trace_generator(std::string_view name);

}  // namespace assay
