#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "assay/kernels/activation.h"
#include "assay/kernels/convolution_methods.h"
#include "assay/kernels/weight_store.h"
#include "assay/tensor/tensor.h"

namespace assay {

struct ConvolutionOptions {
  Scheme scheme = kOriginalScheme;
  ConvolutionMethod method{};         ///< See resolve_method().
  Quantization input_quantization{};  ///< Of int8 and int16.
  std::vector<float> bias{};          ///< One for each output channel, or empty.
  Activation activation{};
  QuantizedLinks links{};  ///< See supports_quantized_io().
  /// One for each output channel, if the weights are given as quantised values. Without them, an
  /// integer scheme takes max|w| / max_quantized_weight(), and rounds to nearest.
  std::vector<float> weight_scales{};
  /// Rounds an int8 layer's results to 8 bits, before any residual and the activation. Not for a
  /// transposed layer.
  std::optional<ChannelQuantization> rounding{};
  std::optional<ChannelQuantization> residual_rounding{};  ///< The same, for the residual.
  /// What each input channel is divided by as it is quantised. Only for an int8 layer that can read
  /// quantised values.
  std::vector<float> input_factors{};
};

class ConvolutionDriver;

/// One layer, prepared once and run many times, from any number of threads at once. Input and
/// output are float32 and channels-last (NHWC or NDHWC) with no gaps. A product with a constant
/// matrix is the 1×1 layer whose pixels are the rows.
///
/// In int8 the input is quantised on the way in, and the sums are exact and equal on every path.
/// A result that depends on a NaN is NaN, and in the dynamic scheme all of them do. With Winograd
/// and FFT, a NaN or an infinity can make its whole tile NaN. Subnormal numbers count as 0.
class Convolution {
 public:
  /// `weights` are float32 or quantised values, with any strides, and of `geometry.weights_shape()`
  /// or that shape with axes of length 1 left out. With a `store`, layers share their packed
  /// weights. Throws InputError for an int8 layer whose sums could overflow; see supports_int8().
  Convolution(const ConvolutionGeometry& geometry, const Tensor& weights,
              const ConvolutionOptions& options, const Target& target,
              WeightStore* store = nullptr);

  /// False when a sum has so many terms that it could overflow 32 bits.
  static bool supports_int8(const ConvolutionGeometry& geometry);
  /// Whether run() takes a residual.
  static bool supports_residual(const ConvolutionGeometry& geometry);

  /// Whether in int8 it can read and write quantised values. A NaN among them makes all its results
  /// NaN.
  static bool supports_quantized_io(const ConvolutionGeometry& geometry);

  /// What runs. In int8, though, 4×4 tiles give way to 2×2 if the weights could overflow them.
  const ConvolutionMethod& method() const { return method_; }
  size_t scratch_bytes() const;
  /// Of the weights as packed or transformed.
  size_t weight_bytes() const;

  /// `scratch` is aligned to kAlignment, and may hold anything. A `residual` is laid out like the
  /// output, and is added to it before the activation. Allocates nothing.
  void run(const void* input, void* output, std::byte* scratch,
           const void* residual = nullptr) const;

 private:
  Quantization find_quantization(const float* input) const;

  ConvolutionMethod method_;
  std::optional<Quantization> quantization_;  // Empty if it is found in each run.
  Target serial_;
  std::vector<float> multipliers_;
  QuantizedLinks links_;
  int64_t inputs_;
  int64_t outputs_;
  int range_workers_;
  std::shared_ptr<const ConvolutionDriver> driver_;
};

}  // namespace assay
