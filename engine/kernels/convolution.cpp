#include "assay/kernels/convolution.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>

#include "assay/core/aligned_buffer.h"
#include "assay/core/error.h"
#include "assay/core/parallel.h"
#include "engine/core/subnormals.h"
#include "engine/kernels/drivers/algorithm.h"
#include "engine/kernels/drivers/plain_parts.h"
#include "engine/kernels/drivers/quantized_values.h"
#include "engine/kernels/drivers/workers.h"

namespace assay {
namespace {

// A NaN stays in `low`.
struct InputRange {
  float low = 0;
  float high = 0;

  void take_in(const InputRange& other) {
    low = std::isnan(other.low) ? other.low : std::min(low, other.low);
    high = std::max(high, other.high);
  }
};

int64_t terms_per_sum(const ConvolutionGeometry& geometry) {
  return geometry.group_inputs() * geometry.taps();
}

void check_integers(const ConvolutionGeometry& geometry, Scheme scheme,
                    const Quantization& quantization) {
  if (multiplies_integers(scheme, 8) && !Convolution::supports_int8(geometry)) {
    refuse("an int8 sum of {} terms could overflow 32 bits: the limit is {}",
           terms_per_sum(geometry), kMaxInt8Terms);
  }
  if (finds_range_each_run(scheme)) return;
  if (!std::isfinite(quantization.scale) || quantization.scale <= 0) {
    refuse("the {} scale is {}, but it must be positive and finite", kSchemeNames.name(scheme),
           quantization.scale);
  }
  if (multiplies_integers(scheme, 16) && quantization.zero_point != kInt16ZeroPoint) {
    refuse("the int16 zero point is {}, but it must be {}", quantization.zero_point,
           kInt16ZeroPoint);
  }
  if (forms_regions(scheme) &&
      (quantization.zero_point < 0 || quantization.zero_point > kQuantizedMax)) {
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

void check_channels(const std::vector<float>& values, const char* what,
                    const ConvolutionGeometry& geometry) {
  if (values.empty() || std::ssize(values) == geometry.out_channels) return;
  refuse("{} {} values for {} output channels", what, values.size(), geometry.out_channels);
}

void check_roundings(const ConvolutionGeometry& geometry, const ConvolutionOptions& options) {
  if ((options.rounding || options.residual_rounding) &&
      (!forms_regions(options.scheme) || geometry.transposed)) {
    refuse("only an int8 layer that is not transposed can round its results or its residual");
  }
  for (const auto* rounding :
       {&options.rounding, &options.residual_rounding, &options.links.output}) {
    if (*rounding) check_channels((*rounding)->factors, "the factors are", geometry);
  }
}

bool has_nan_mark(const std::byte* values, int64_t count) {
  return values[quantized_bytes(count) - 1] != std::byte{0};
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
                         WeightStore* store)
    : quantization_(finds_range_each_run(options.scheme)
                        ? std::nullopt
                        : std::optional(options.input_quantization)),
      serial_(target),
      links_(options.links),
      inputs_(geometry.input_pixels() * geometry.in_channels),
      outputs_(geometry.output_pixels() * geometry.out_channels),
      range_workers_(workers_for(2 * inputs_ / vector_path(target).lanes, target.threads)) {
  serial_.threads = 1;
  check_weights(geometry, weights);
  if ((links_.reads_quantized || links_.output || !options.input_factors.empty()) &&
      (!forms_regions(options.scheme) || !supports_quantized_io(geometry))) {
    throw Error("this layer cannot read or write quantised values");
  }
  if (links_.adds_quantized && !(options.residual_rounding && supports_quantized_io(geometry)))
    throw Error("this layer cannot add quantised values");
  if (!options.input_factors.empty()) {
    if (std::ssize(options.input_factors) != geometry.in_channels)
      throw Error("this layer cannot take these factors");
    multipliers_ = inverse_steps({options.input_quantization, options.input_factors},
                                 geometry.in_channels + kMaxLanes);
  }
  check_roundings(geometry, options);
  check_channels(options.bias, "the bias has", geometry);
  check_channels(options.weight_scales, "the weights' scales are", geometry);
  if (is_quantized(options.scheme))
    check_integers(geometry, options.scheme, options.input_quantization);
  const Scheme scheme = kernel_scheme(options.scheme);
  method_ = resolve_method(geometry, scheme, options.method);
  driver_ = make_driver({{geometry, scheme, &vector_path(target), target.threads},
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

bool Convolution::supports_quantized_io(const ConvolutionGeometry& geometry) {
  return !geometry.transposed && !geometry.is_3d() &&
         (!geometry.is_depthwise() || geometry.group_outputs() == 1);
}

size_t Convolution::scratch_bytes() const { return driver_->scratch_bytes(); }

size_t Convolution::weight_bytes() const { return driver_->weight_bytes(); }

Quantization Convolution::find_quantization(const float* input) const {
  if (quantization_ || inputs_ == 0) return quantization_.value_or(Quantization{});
  // Blocks that stay in the first-level cache from the one reduction to the other.
  constexpr int64_t kBlockFloats = 4096;
  const int64_t blocks = ceil_div(inputs_, kBlockFloats);
  std::mutex mutex;
  InputRange whole;
  parallel_for(range_workers_, range_workers_, [&](int64_t part, int /*worker*/) {
    const Share share = share_of(blocks, part, range_workers_);
    InputRange own;
    for (int64_t index = share.first; index < share.first + share.count; ++index) {
      const float* first = input + index * kBlockFloats;
      const AxisSplit block{.length = std::min(kBlockFloats, inputs_ - index * kBlockFloats)};
      InputRange found;
      reduce_axis(ReductionKind::Min, block, first, &found.low, serial_);
      reduce_axis(ReductionKind::Max, block, first, &found.high, serial_);
      own.take_in(found);
    }
    const std::scoped_lock lock(mutex);
    whole.take_in(own);
  });
  return std::isnan(whole.low) ? Quantization{whole.low, 0}
                               : Quantization::spanning(whole.low, whole.high);
}

void Convolution::run(const void* input, void* output, std::byte* scratch,
                      const void* residual) const {
  const SubnormalsAsZero mode;
  ConvolutionData data{static_cast<const float*>(input),
                       static_cast<float*>(output),
                       scratch,
                       links_.adds_quantized ? nullptr : static_cast<const float*>(residual),
                       find_quantization(static_cast<const float*>(input)),
                       multipliers_.empty() ? nullptr : multipliers_.data()};
  bool has_nan = false;
  if (links_.reads_quantized) {
    data.quantized_input = static_cast<const std::byte*>(input);
    has_nan = has_nan_mark(data.quantized_input, inputs_);
  }
  if (links_.adds_quantized) {
    data.quantized_residual = static_cast<const std::byte*>(residual);
    has_nan |= has_nan_mark(data.quantized_residual, outputs_);
  }
  std::atomic<bool> wrote_nan = has_nan;
  if (links_.output) {
    data.quantized_output = static_cast<std::byte*>(output);
    data.wrote_nan = &wrote_nan;
  }
  driver_->run(data);
  if (links_.output) {
    data.quantized_output[quantized_bytes(outputs_) - 1] = static_cast<std::byte>(wrote_nan.load());
  } else if (has_nan) {
    std::fill_n(data.output, outputs_, std::numeric_limits<float>::quiet_NaN());
  }
}

}  // namespace assay
