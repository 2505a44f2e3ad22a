#include "assay/tuning/performance_hints.h"

#include <algorithm>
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

void ConvolutionPerformanceHints::validate() const {
  const auto require_positive = [](std::string_view field, auto value) {
    if (value > 0 && std::isfinite(value)) return;
    refuse("the hint {} is {}, and must be positive and finite", field, value);
  };
  require_positive("fft_threshold", fft_threshold);
  require_positive("winograd_threshold", winograd_threshold);
  require_positive("tile_size", std::min(tile_size.height, tile_size.width));
  require_positive("memory_bandwidth", memory_bandwidth);
  require_positive("compute_throughput", compute_throughput);
}

}  // namespace assay
