#include "assay/kernels/drivers/staging.h"

#include <algorithm>
#include <cstring>

#include <numeric>
#include <utility>

#include "assay/kernels/drivers/levels.h"

namespace assay {
namespace {

bool reads_padding(const WindowAxis& axis) {
  return axis.pad_begin > 0 ||
         (axis.output - 1) * axis.stride - axis.pad_begin + axis.span() > axis.input;
}

/// The distance between the inputs that are read at all.
int64_t sampling_step(const WindowAxis& axis) {
  return axis.kernel == 1 ? axis.stride : std::gcd(axis.stride, axis.dilation);
}

WindowAxis staged_axis(const WindowAxis& axis, int64_t outputs) {
  const int64_t step = sampling_step(axis);
  WindowAxis staged{.output = outputs,
                    .kernel = axis.kernel,
                    .stride = axis.stride / step,
                    .dilation = axis.kernel == 1 ? 1 : axis.dilation / step};
  staged.input = (outputs - 1) * staged.stride + staged.span();
  return staged;
}

void repeat_channels(const float* source, int64_t pixels, int64_t stride, int64_t channels,
                     int64_t repeats, float* target) {
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      target = std::fill_n(target, repeats, source[pixel * stride + channel]);
    }
  }
}

}  // namespace

Staging::Staging(const ConvolutionGeometry& geometry, const WeightLayout& weights,
                 const Bands& bands, bool needs_padding)
    : window_(geometry.window) {
  const auto& [height, width] = geometry.window;
  if (weights.arrangement() == Arrangement::Depthwise) repeats_ = geometry.group_outputs();
  pixel_bytes_ = geometry.groups * weights.group_words() * repeats_ * kWordBytes;
  const bool pads = needs_padding && (reads_padding(height) || reads_padding(width));
  if (!pads && weights.kernels().quantize == nullptr && repeats_ == 1) return;
  window_ = {staged_axis(height, bands.max_rows()), staged_axis(width, bands.max_columns())};
  row_step_ = sampling_step(height);
  column_step_ = sampling_step(width);
  bytes_ =
      round_up(window_.height.input * window_.width.input * pixel_bytes_ + kMaxLanes * kWordBytes,
               kAlignment);
}

bool Staging::convert(const Layer& layer, const ConvolutionData& data, int64_t first,
                      int64_t pixels, std::byte* target) const {
  const bool has_levels = data.input_levels != nullptr;
  const float* source = has_levels ? nullptr : data.input + first;
  const int64_t groups = layer.geometry().groups;
  int64_t channels = layer.geometry().in_channels;
  int64_t stride = column_step_ * channels;
  if (repeats_ > 1) {
    repeat_channels(source, pixels, stride, channels, repeats_, reinterpret_cast<float*>(target));
    if (!layer.is_int8()) return false;
    source = reinterpret_cast<const float*>(target);
    stride = channels *= repeats_;
  }
  const int64_t value_bytes = kWordBytes / values_per_word(layer.weights().encoding());
  const bool fills_words = channels * value_bytes == pixel_bytes_;
  if (fills_words && stride == channels) channels *= std::exchange(pixels, 1);
  if (!layer.is_int8()) {
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      std::memcpy(target + pixel * pixel_bytes_, source + pixel * stride, channels * sizeof(float));
    }
    return false;
  }
  const float inverse = inverse_scale(layer.quantization());
  const int32_t zero_point = layer.quantization().zero_point;
  const ProductKernels& kernels = layer.weights().kernels();
  const QuantizeKernel encode = has_levels ? kernels.recode : kernels.quantize;
  const auto at = [&](int64_t offset) -> const void* {
    if (has_levels) return data.input_levels + first + offset;
    return source + offset;
  };
  if (fills_words || groups == 1) {
    return encode({at(0), stride, target, pixel_bytes_, pixels, channels, inverse, zero_point});
  }
  bool has_nan = false;
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    has_nan |= encode({at(pixel * stride), channels / groups, target + pixel * pixel_bytes_,
                       pixel_bytes_ / groups, groups, channels / groups, inverse, zero_point});
  }
  return has_nan;
}

Staging::Staged Staging::stage(const Layer& layer, const ConvolutionData& data, const Band& band,
                               std::byte* scratch) const {
  const auto& [height, width] = layer.geometry().window;
  const int64_t channels = layer.geometry().in_channels;
  const int64_t image = band.image * height.input * width.input * channels;
  const int64_t top = band.rows.first * height.stride - height.pad_begin;
  const int64_t left = band.columns.first * width.stride - width.pad_begin;
  if (in_place()) {
    return {reinterpret_cast<const std::byte*>(data.input + image +
                                               (top * width.input + left) * channels),
            false};
  }
  const int64_t rows = (band.rows.count - 1) * window_.height.stride + window_.height.span();
  const int64_t columns = window_.width.input;
  const auto columns_before = [&](int64_t x) {
    return std::min(ceil_div(std::max<int64_t>(x - left, 0), column_step_), columns);
  };
  const int64_t begin = columns_before(0);
  const int64_t end = columns_before(width.input);
  const bool is_biased = layer.weights().encoding() == Encoding::Uint8;
  const int zero = is_biased ? layer.quantization().zero_point : 0;
  bool has_nan = false;
  // Padding is written after the pixels to its left, whose last vector may have run over it.
  std::byte* written = scratch;
  for (int64_t row = 0; row < rows && begin < end; ++row) {
    const int64_t y = top + row * row_step_;
    if (y < 0 || y >= height.input) continue;
    std::byte* target = scratch + (row * columns + begin) * pixel_bytes_;
    std::memset(written, zero, target - written);
    has_nan |=
        convert(layer, data, image + (y * width.input + left + begin * column_step_) * channels,
                end - begin, target);
    written = target + (end - begin) * pixel_bytes_;
  }
  std::memset(written, zero, scratch + rows * columns * pixel_bytes_ - written);
  return {scratch, has_nan};
}

}  // namespace assay
