#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "assay/kernels/activation.h"
#include "assay/kernels/convolution_algorithm.h"
#include "assay/kernels/scheme.h"
#include "assay/kernels/target.h"
#include "assay/kernels/window.h"
#include "assay/tensor/tensor.h"

namespace assay {

struct ConvolutionGeometry {
  int64_t batch = 1;
  int64_t in_channels = 1;
  int64_t out_channels = 1;
  int64_t groups = 1;
  Window window{};

  int64_t macs() const {
    return batch * window.height.output * window.width.output * out_channels *
           (in_channels / groups) * window.height.kernel * window.width.kernel;
  }
};

/// The algorithms worth timing for a layer, with the one that Auto takes first. Where two would
/// run the same code, as for 1×1 and depthwise layers, only Direct is listed.
std::vector<ConvolutionAlgorithm> candidate_algorithms(const ConvolutionGeometry& geometry);

/// Weights in the order and type that one scheme's micro-kernels read. They depend on neither the
/// algorithm nor the input's size, so layers and skeletons can share them.
class PackedWeights;

/// Packs float32 `weights` of shape [out_channels, in_channels / groups, height, width], with any
/// strides. For int8, each output channel gets the scale max|w| / 127 and is rounded to nearest.
std::shared_ptr<const PackedWeights> pack_weights(const Tensor& weights, int64_t groups,
                                                  Scheme scheme, Isa isa);
std::shared_ptr<const PackedWeights> pack_weights(const Tensor& weights, int64_t groups,
                                                  Scheme scheme, const Target& target);

size_t packed_bytes(const PackedWeights& weights);

struct ConvolutionOptions {
  /// An algorithm that is not among the layer's candidates gives way to Direct.
  ConvolutionAlgorithm algorithm = ConvolutionAlgorithm::Auto;
  Quantization input_quantization{};  ///< Used with int8 weights.
  std::vector<float> bias{};          ///< One for each output channel, or empty.
  Activation activation{};
};

class ConvolutionDriver;

/// One layer, prepared once and run many times, from any number of threads at once. Input and
/// output are float32 and channels-last (NHWC) with no gaps. A product with a constant matrix is
/// the 1×1 layer whose pixels are the rows.
///
/// With int8 weights the input is quantised on the way in, and the sums are exact and equal on
/// every path. A result that depends on a NaN is NaN.
class Convolution {
 public:
  /// Throws InputError for an int8 layer whose sums could overflow; see supports_int8().
  Convolution(const ConvolutionGeometry& geometry, std::shared_ptr<const PackedWeights> weights,
              const ConvolutionOptions& options, const Target& target);

  /// False when a sum has so many terms that it could overflow 32 bits.
  static bool supports_int8(const ConvolutionGeometry& geometry);

  /// What runs: never Auto.
  ConvolutionAlgorithm algorithm() const;
  size_t scratch_bytes() const;

  /// `scratch` is aligned to kAlignment, and may hold anything. Allocates nothing.
  void run(const float* input, float* output, std::byte* scratch) const;

 private:
  ConvolutionAlgorithm algorithm_;
  std::shared_ptr<const ConvolutionDriver> driver_;
};

}  // namespace assay
