#include "assay/kernels/convolution.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "assay/core/error.h"
#include "assay/kernels/drivers/layer.h"

namespace assay {
namespace {

/// The most terms in an int8 sum: each is at most 255 × 127.
constexpr int64_t kMaxInt8Terms = std::numeric_limits<int32_t>::max() / (255 * 127);

Shape weights_shape(const ConvolutionGeometry& geometry) {
  return {geometry.out_channels, geometry.in_channels / geometry.groups,
          geometry.window.height.kernel, geometry.window.width.kernel};
}

int64_t terms_per_sum(const ConvolutionGeometry& geometry) {
  return geometry.in_channels / geometry.groups * geometry.window.height.kernel *
         geometry.window.width.kernel;
}

bool is_depthwise_layer(const ConvolutionGeometry& geometry) {
  return is_depthwise(geometry.groups, geometry.in_channels / geometry.groups);
}

ConvolutionAlgorithm choose_algorithm(const ConvolutionGeometry& geometry,
                                      ConvolutionAlgorithm wanted) {
  const std::vector<ConvolutionAlgorithm> candidates = candidate_algorithms(geometry);
  if (wanted == ConvolutionAlgorithm::Auto) return candidates.front();
  const bool applies = std::ranges::find(candidates, wanted) != candidates.end();
  return applies ? wanted : ConvolutionAlgorithm::Direct;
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

}  // namespace

std::vector<ConvolutionAlgorithm> candidate_algorithms(const ConvolutionGeometry& geometry) {
  const bool has_one_tap = geometry.window.height.kernel * geometry.window.width.kernel == 1;
  if (has_one_tap || is_depthwise_layer(geometry)) return {ConvolutionAlgorithm::Direct};
  return {ConvolutionAlgorithm::Direct, ConvolutionAlgorithm::Im2col};
}

std::shared_ptr<const PackedWeights> pack_weights(const Tensor& weights, int64_t groups,
                                                  Scheme scheme, Isa isa) {
  return pack_weights(weights, groups, scheme, Target{.isa = isa, .threads = 1});
}

std::shared_ptr<const PackedWeights> pack_weights(const Tensor& weights, int64_t groups,
                                                  Scheme scheme, const Target& target) {
  if (weights.rank() != 4 || weights.size() == 0 || groups < 1 ||
      weights.shape()[0] % groups != 0) {
    refuse("weights of shape {} do not make a convolution with {} groups",
           format_shape(weights.shape()), groups);
  }
  return std::make_shared<PackedWeights>(weights, groups, scheme, vector_path(target));
}

size_t packed_bytes(const PackedWeights& weights) { return weights.bytes(); }

Convolution::Convolution(const ConvolutionGeometry& geometry,
                         std::shared_ptr<const PackedWeights> weights,
                         const ConvolutionOptions& options, const Target& target)
    : algorithm_(choose_algorithm(geometry, options.algorithm)) {
  if (&weights->path() != &vector_path(target) || weights->groups() != geometry.groups ||
      weights->shape() != weights_shape(geometry)) {
    throw Error("the weights were packed for another layer or vector path");
  }
  if (!options.bias.empty() && std::ssize(options.bias) != geometry.out_channels) {
    refuse("the bias has {} values for {} output channels", options.bias.size(),
           geometry.out_channels);
  }
  if (weights->scheme() == Scheme::Int8) check_int8(geometry, options.input_quantization);
  auto* make = algorithm_ == ConvolutionAlgorithm::Im2col ? make_im2col : make_direct;
  if (is_depthwise_layer(geometry)) make = make_depthwise;
  driver_ = make(Layer(geometry, std::move(weights), options), target.threads);
}

bool Convolution::supports_int8(const ConvolutionGeometry& geometry) {
  return terms_per_sum(geometry) <= kMaxInt8Terms;
}

ConvolutionAlgorithm Convolution::algorithm() const { return algorithm_; }

size_t Convolution::scratch_bytes() const { return driver_->scratch_bytes(); }

void Convolution::run(const float* input, float* output, std::byte* scratch) const {
  driver_->run(input, output, scratch);
}

}  // namespace assay
