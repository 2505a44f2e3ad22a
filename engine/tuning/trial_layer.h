#pragma once

#include <vector>

#include "assay/core/aligned_buffer.h"
#include "assay/kernels/convolution.h"

namespace assay {

/// A layer with seeded inputs and weights, uniform between −1 and 1, on which methods are tried.
class TrialLayer {
 public:
  TrialLayer(const ConvolutionGeometry& geometry, Scheme scheme, Target target, uint64_t seed);

  Convolution prepare(const ConvolutionMethod& method) const;

  /// Runs it, and gives its relative L2 error on sampled outputs, against the plain sum in double
  /// precision. That sum is not quantised. Infinite if an output is not finite.
  double measure_error(const Convolution& convolution);

  /// Brings the output and the scratch memory into the caches, as a model's reuse of them does.
  void warm_buffers();
  /// Writes the input again, as the layer before would, and times one run.
  double time_run_ms(const Convolution& convolution);

 private:
  struct SampledOutput {
    int64_t index = 0;
    double sum = 0;
    double squared_terms = 0;
  };

  SampledOutput plain_sum(int64_t index) const;
  void run(const Convolution& convolution);
  /// Reads and writes every cache line of a buffer, on the threads that will use it.
  void rewrite(std::byte* data, size_t bytes) const;

  ConvolutionGeometry geometry_;
  Target target_;
  ConvolutionOptions options_;
  Tensor input_;
  Tensor weights_;
  Tensor output_;
  AlignedBuffer scratch_;
  std::vector<SampledOutput> samples_;
};

}  // namespace assay
