#include "assay/tuning/performance_hints.h"

#include <cmath>

namespace assay {

ConvolutionPerformanceHints ConvolutionPerformanceHints::typical(const Target& target) {
  // Two multiply-adds a cycle at 3 GHz, or half of that where they are not fused.
  const double gops_per_lane = target.isa == Isa::Portable ? 6 : 12;
  // One core cannot fill the memory bus, and many must share it.
  constexpr double kOneCoreGbps = 18;
  ConvolutionPerformanceHints hints;
  hints.compute_throughput =
      gops_per_lane * static_cast<double>(vector_lanes(target) * target.threads);
  hints.memory_bandwidth = kOneCoreGbps * std::sqrt(target.threads);
  return hints;
}

}  // namespace assay
