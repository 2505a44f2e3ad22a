#pragma once

#include "assay/core/monitor.h"
#include "assay/kernels/convolution_methods.h"

namespace assay {

/// What is known of a machine, for choosing algorithms with no timing. The defaults are the fixed
/// rule. ConvolutionRule follows the first five, and the cost model the last two.
struct ConvolutionPerformanceHints {
  ConvolutionAlgorithm small_kernel_algorithm = ConvolutionAlgorithm::Winograd;
  ConvolutionAlgorithm large_kernel_algorithm = ConvolutionAlgorithm::FftBased;
  int64_t fft_threshold = 7;        ///< A kernel with a side of this or more is large.
  int64_t winograd_threshold = 6;   ///< Above this side, Winograd gives way to Direct.
  TileSize tile_size{16, 16};       ///< The outputs of one FFT tile.
  double memory_bandwidth = 50;     ///< In GB/s, reading main memory on all the target's threads.
  double compute_throughput = 100;  ///< In GOPS, of float32 products on all the target's threads.

  /// The default rule, with the bandwidth and throughput of an ordinary machine that has the
  /// target's vectors and threads: estimates, for when nothing has been measured.
  static ConvolutionPerformanceHints typical(const Target& target);

  /// Measures all seven on the target, in a few seconds. The rule's fields are fitted to a layer
  /// of middling size. Throws Cancelled if the monitor asks.
  static ConvolutionPerformanceHints measure(const Target& target = {},
                                             const Monitor& monitor = {});

  /// Throws an InputError that names a field whose value is impossible.
  void validate() const;

  bool operator==(const ConvolutionPerformanceHints&) const = default;
};

}  // namespace assay
