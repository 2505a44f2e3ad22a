#pragma once

#include <memory>
#include <vector>

#include "assay/kernels/convolution.h"
#include "assay/kernels/drivers/bands.h"
#include "assay/kernels/drivers/packed_weights.h"

namespace assay {

/// What every convolution algorithm needs to know of a layer.
class Layer {
 public:
  /// A 1×1 layer that uses every pixel is seen as one long row.
  Layer(const ConvolutionGeometry& geometry, std::shared_ptr<const PackedWeights> weights,
        const ConvolutionOptions& options);

  const ConvolutionGeometry& geometry() const { return geometry_; }
  const PackedWeights& weights() const { return *weights_; }
  const Quantization& quantization() const { return quantization_; }
  bool is_int8() const { return weights_->scheme() == Scheme::Int8; }
  /// Points into this object.
  Epilogue epilogue() const;

  const float* image(const float* input, const Band& band) const;

  /// Levels cannot hold a NaN. This puts one in each of the band's results, among `channels`, whose
  /// window has one.
  void restore_nans(const float* input, const Band& band, const Share& channels,
                    float* output) const;

 private:
  bool window_has_nan(const float* image, int64_t y, int64_t x, int64_t group) const;

  ConvolutionGeometry geometry_;
  std::shared_ptr<const PackedWeights> weights_;
  Quantization quantization_;
  Activation activation_;
  std::vector<float> bias_;
  std::vector<float> scales_;
  std::vector<int32_t> integer_start_;
};

/// One convolution algorithm, prepared for one layer.
class ConvolutionDriver {
 public:
  virtual ~ConvolutionDriver() = default;
  virtual size_t scratch_bytes() const = 0;
  virtual void run(const float* input, float* output, std::byte* scratch) const = 0;
};

std::shared_ptr<const ConvolutionDriver> make_direct(Layer layer, int threads);
std::shared_ptr<const ConvolutionDriver> make_im2col(Layer layer, int threads);
std::shared_ptr<const ConvolutionDriver> make_depthwise(Layer layer, int threads);

}  // namespace assay
