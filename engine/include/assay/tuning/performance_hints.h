#pragma once

#include "assay/core/monitor.h"
#include "assay/kernels/convolution_methods.h"

namespace assay {

/// What is known of a machine, for choosing convolution algorithms with no timing. The defaults are
/// the fixed rule of common runtimes. ConvolutionRule follows the first five fields, and the cost
/// model the last two. They change how fast a layer runs, and its results only by rounding. Prefer
/// measure() to setting them by hand.
struct ConvolutionPerformanceHints {
  /// For kernels below `fft_threshold`. Winograd saves multiplications but adds transforms, so
  /// Direct is often faster for layers with few channels. Auto leaves these kernels to the cost
  /// model.
  ConvolutionAlgorithm small_kernel_algorithm = ConvolutionAlgorithm::Winograd;

  /// For the others. An FFT's cost hardly grows with the kernel, but its transformed weights take
  /// many times the memory. Choose Direct where memory is short.
  ConvolutionAlgorithm large_kernel_algorithm = ConvolutionAlgorithm::FftBased;

  /// A kernel with a side of this or more is large. Raise it on a machine whose arithmetic is fast
  /// beside its memory, where Direct stays ahead for longer.
  int64_t fft_threshold = 7;

  /// Above this side Winograd gives way to Direct, since its gain shrinks and its rounding error
  /// grows with the kernel. Lower it to keep Winograd for 3×3 kernels alone.
  int64_t winograd_threshold = 6;

  /// The outputs of one FFT tile. Larger tiles waste less on their overlap, but their weights leave
  /// the caches, and they pad small images.
  TileSize tile_size{16, 16};

  /// In GB/s, reading main memory on all the target's threads. The lower it is, the more the cost
  /// model avoids algorithms with large transformed weights.
  double memory_bandwidth = 50;

  /// In GOPS, of float32 products on all the target's threads. The lower it is, the more the cost
  /// model favours algorithms that save multiplications.
  double compute_throughput = 100;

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
