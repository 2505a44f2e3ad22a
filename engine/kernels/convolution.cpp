#include "assay/kernels/convolution.h"

#include <algorithm>
#include <cmath>

#include "assay/core/error.h"
#include "assay/kernels/drivers/algorithm.h"
#include "assay/kernels/drivers/levels.h"
#include "assay/kernels/drivers/planes.h"
#include "assay/kernels/drivers/transposed.h"

namespace assay {
namespace {

int64_t terms_per_sum(const ConvolutionGeometry& geometry) {
  return geometry.group_inputs() * geometry.taps();
}

void check_int8(const ConvolutionGeometry& geometry, const Quantization& quantization) {
  if (!Convolution::supports_int8(geometry)) {
    refuse("an int8 sum of {} terms could overflow 32 bits: the limit is {}",
           terms_per_sum(geometry), kMaxInt8Terms);
  }
  if (!std::isfinite(quantization.scale) || quantization.scale <= 0) {
    refuse("the int8 scale is {}, but it must be positive and finite", quantization.scale);
  }
  if (quantization.zero_point < 0 || quantization.zero_point > 255) {
    refuse("the int8 zero point is {}, but it must be from 0 to 255", quantization.zero_point);
  }
}

void check_weights(const ConvolutionGeometry& geometry, const Tensor& weights) {
  const auto without_ones = [](Shape shape) {
    std::erase(shape, 1);
    return shape;
  };
  if (weights.size() == 0 || geometry.groups < 1 || geometry.in_channels % geometry.groups != 0 ||
      geometry.out_channels % geometry.groups != 0 ||
      without_ones(weights.shape()) != without_ones(geometry.weights_shape())) {
    refuse("weights of shape {} do not make a convolution from {} channels to {} in {} groups",
           format_shape(weights.shape()), geometry.in_channels, geometry.out_channels,
           geometry.groups);
  }
}

SharedDriver make_driver(const LayerSource& source, const ConvolutionMethod& method) {
  const auto make_part = [&](const LayerSource& part) { return make_driver(part, method); };
  if (source.shape.geometry.transposed) return make_transposed(source, make_part);
  if (source.shape.geometry.is_3d()) return make_plane_stack(source, make_part);
  return algorithm_entry(method.algorithm).make(source, method.tile);
}

}  // namespace

Convolution::Convolution(const ConvolutionGeometry& geometry, const Tensor& weights,
                         const ConvolutionOptions& options, const Target& target,
                         WeightStore* store) {
  check_weights(geometry, weights);
  if (!options.bias.empty() && std::ssize(options.bias) != geometry.out_channels) {
    refuse("the bias has {} values for {} output channels", options.bias.size(),
           geometry.out_channels);
  }
  if (options.scheme == Scheme::Int8) check_int8(geometry, options.input_quantization);
  method_ = resolve_method(geometry, options.scheme, options.method);
  driver_ = make_driver({{geometry, options.scheme, &vector_path(target), target.threads},
                         weights.reshape(geometry.weights_shape()),
                         &options,
                         store},
                        method_);
}

bool Convolution::supports_int8(const ConvolutionGeometry& geometry) {
  return terms_per_sum(geometry) <= kMaxInt8Terms;
}

bool Convolution::supports_residual(const ConvolutionGeometry& geometry) {
  return geometry.groups == 1 && !geometry.transposed;
}

size_t Convolution::scratch_bytes() const { return driver_->scratch_bytes(); }

size_t Convolution::weight_bytes() const { return driver_->weight_bytes(); }

void Convolution::run(const float* input, float* output, std::byte* scratch,
                      const float* residual) const {
  driver_->run({input, output, scratch, residual});
}

}  // namespace assay
