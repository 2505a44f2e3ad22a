#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "assay/kernels/activation.h"
#include "assay/kernels/convolution_methods.h"
#include "assay/kernels/weight_store.h"
#include "assay/tensor/tensor.h"

namespace assay {

struct ConvolutionOptions {
  /// In integers, each output channel's weights get the scale max|w| / max_weight_level(), and are
  /// rounded to nearest.
  Scheme scheme = Scheme::Fp32;
  ConvolutionMethod method{};         ///< See resolve_method().
  Quantization input_quantization{};  ///< Not used in fp32.
  std::vector<float> bias{};          ///< One for each output channel, or empty.
  Activation activation{};
  LevelLinks links{};  ///< See supports_levels().
};

class ConvolutionDriver;

/// One layer, prepared once and run many times, from any number of threads at once. Input and
/// output are float32 and channels-last (NHWC or NDHWC) with no gaps. A product with a constant
/// matrix is the 1×1 layer whose pixels are the rows.
///
/// In int8 the input is quantised on the way in, and the sums are exact and equal on every path.
/// A result that depends on a NaN is NaN. With Winograd and FFT, a NaN or an infinity can make its
/// whole tile NaN.
class Convolution {
 public:
  /// `weights` are float32, with any strides, and of `geometry.weights_shape()` or that shape with
  /// axes of length 1 left out. With a `store`, layers share their packed weights. Throws
  /// InputError for an int8 layer whose sums could overflow; see supports_int8().
  Convolution(const ConvolutionGeometry& geometry, const Tensor& weights,
              const ConvolutionOptions& options, const Target& target,
              WeightStore* store = nullptr);

  /// False when a sum has so many terms that it could overflow 32 bits.
  static bool supports_int8(const ConvolutionGeometry& geometry);
  /// Whether run() takes a residual.
  static bool supports_residual(const ConvolutionGeometry& geometry);

  /// Whether in int8 it can read and write levels. A NaN among them makes all its results NaN.
  static bool supports_levels(const ConvolutionGeometry& geometry);

  /// What runs.
  const ConvolutionMethod& method() const { return method_; }
  size_t scratch_bytes() const;
  /// Of the weights as packed or transformed.
  size_t weight_bytes() const;

  /// `scratch` is aligned to kAlignment, and may hold anything. A `residual` is laid out like the
  /// output, and is added to it before the activation. Allocates nothing.
  void run(const void* input, void* output, std::byte* scratch,
           const float* residual = nullptr) const;

 private:
  ConvolutionMethod method_;
  LevelLinks links_;
  int64_t inputs_;
  int64_t outputs_;
  std::shared_ptr<const ConvolutionDriver> driver_;
};

}  // namespace assay
