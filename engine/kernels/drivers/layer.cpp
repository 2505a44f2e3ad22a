#include "engine/kernels/drivers/layer.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

#include "engine/kernels/drivers/quantized_values.h"

namespace assay {
namespace {

bool copies_axis(const WindowAxis& axis) {
  return axis.kernel == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.output == axis.input;
}

bool reads_padding(const WindowAxis& axis) {
  return axis.pad_begin > 0 ||
         (axis.output - 1) * axis.stride - axis.pad_begin + axis.span() > axis.input;
}

/// One slab that neighbouring windows share, or if that would be mostly gaps, one for each tap.
Staging::Sampling sample_axis(const WindowAxis& axis, int64_t outputs) {
  const int64_t step = std::gcd(axis.stride, axis.dilation);
  const int64_t shared = ((outputs - 1) * axis.stride + axis.span() - 1) / step + 1;
  if (axis.kernel > 1 && shared <= axis.kernel * outputs) return {1, shared, step, 0};
  return {axis.kernel, outputs, axis.stride, axis.dilation};
}

WindowAxis staged_axis(const WindowAxis& axis, int64_t outputs, const Staging::Sampling& sampling) {
  const int64_t dilation = sampling.slabs > 1 ? sampling.length : axis.dilation / sampling.step;
  return {sampling.slabs * sampling.length, outputs, axis.kernel, axis.stride / sampling.step,
          axis.kernel == 1 ? 1 : dilation};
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

LayerShape flattened(LayerShape shape) {
  ConvolutionGeometry& geometry = shape.geometry;
  if (!copies_axis(geometry.window.height) || !copies_axis(geometry.window.width)) return shape;
  const int64_t pixels = geometry.input_pixels();
  geometry.batch = 1;
  geometry.window = {.width = {.input = pixels, .output = pixels}};
  return shape;
}

Layer::Layer(const LayerSource& source, Arrangement arrangement)
    : shape_(flattened(source.shape)),
      weights_(source.shared(
          fmt::format("packed {} {}", static_cast<int>(arrangement), joins_row_taps(source.shape)),
          [&] { return PackedWeights(source, arrangement); })),
      links_(source.options->links),
      tables_(source, weights_->scales()) {
  if (!is_quantized()) return;
  integer_start_.resize(geometry().out_channels + kMaxLanes);
  if (weights_->encoding() != Encoding::Uint8) return;
  std::ranges::transform(weights_->weight_sums(), integer_start_.begin(),
                         [](int64_t sum) { return static_cast<int32_t>(-sum); });
}

Epilogue Layer::epilogue(const ConvolutionData& data) const {
  Epilogue epilogue = tables_.epilogue(data.quantization);
  epilogue.start = static_cast<const std::byte*>(
      is_quantized() ? static_cast<const void*>(integer_start_.data()) : epilogue.bias);
  return epilogue;
}

const float* Layer::image(const float* input, const Band& band) const {
  const Window& window = geometry().window;
  return input + band.image * window.height.input * window.width.input * geometry().in_channels;
}

bool Layer::window_has_nan(const float* image, int64_t y, int64_t x, int64_t group) const {
  const auto& [height, width] = geometry().window;
  const int64_t inputs = geometry().in_channels / geometry().groups;
  for (int64_t tap = 0; tap < height.kernel * width.kernel; ++tap) {
    const int64_t row = y * height.stride - height.pad_begin + tap / width.kernel * height.dilation;
    const int64_t column = x * width.stride - width.pad_begin + tap % width.kernel * width.dilation;
    if (row < 0 || row >= height.input || column < 0 || column >= width.input) continue;
    const float* first =
        image + (row * width.input + column) * geometry().in_channels + group * inputs;
    if (std::any_of(first, first + inputs, [](float value) { return std::isnan(value); })) {
      return true;
    }
  }
  return false;
}

void Layer::restore_nans(const ConvolutionData& data, const Band& band,
                         const Share& channels) const {
  const int64_t outputs = geometry().out_channels / geometry().groups;
  const int64_t end = channels.first + channels.count;
  for (int64_t pixel = 0; pixel < band.pixels(); ++pixel) {
    const int64_t y = band.rows.first + pixel / band.columns.count;
    const int64_t x = band.columns.first + pixel % band.columns.count;
    for (int64_t group = channels.first / outputs; group * outputs < end; ++group) {
      if (!window_has_nan(image(data.input, band), y, x, group)) continue;
      if (links_.output) {
        *data.wrote_nan = true;
        return;
      }
      float* line = data.output + (band.first_pixel + pixel) * geometry().out_channels;
      std::fill(line + std::max(group * outputs, channels.first),
                line + std::min((group + 1) * outputs, end),
                std::numeric_limits<float>::quiet_NaN());
    }
  }
}

Staging::Staging(const ConvolutionGeometry& geometry, const WeightLayout& weights,
                 const Bands& bands, bool needs_padding, bool reads_quantized)
    : window_(geometry.window) {
  const auto& [height, width] = geometry.window;
  if (weights.arrangement() == Arrangement::Depthwise) repeats_ = geometry.group_outputs();
  pixel_bytes_ = weights.pixel_bytes() * repeats_;
  const bool pads = needs_padding && (reads_padding(height) || reads_padding(width));
  // A joined row's last word may reach past its pixels, as the room after quantised values allows.
  const bool is_encoded = reads_quantized ? weights.encoding() == Encoding::Uint8 &&
                                                pixel_bytes_ == geometry.in_channels
                                          : weights.kernels().quantize == nullptr;
  if (!pads && is_encoded && repeats_ == 1) return;
  // A group reads a little of many pixels, which must not all fall into a few sets of the cache.
  constexpr int64_t kCrowdingStride = 4 * kAlignment;
  if (weights.arrangement() == Arrangement::Rows && weights.groups() > 1 &&
      pixel_bytes_ % kCrowdingStride == 0)
    pixel_bytes_ += kAlignment;
  rows_ = sample_axis(height, bands.max_rows());
  columns_ = sample_axis(width, bands.max_columns());
  window_ = {staged_axis(height, bands.max_rows(), rows_),
             staged_axis(width, bands.max_columns(), columns_)};
  bytes_ =
      round_up(window_.height.input * window_.width.input * pixel_bytes_ + kMaxLanes * kWordBytes,
               kAlignment);
}

bool Staging::convert(const Layer& layer, const ConvolutionData& data, int64_t first,
                      int64_t pixels, std::byte* target) const {
  const bool reads_bytes = data.quantized_input != nullptr;
  const float* source = reads_bytes ? nullptr : data.input + first;
  const int64_t groups = layer.weights().groups();
  int64_t channels = layer.geometry().in_channels;
  int64_t stride = columns_.step * channels;
  if (repeats_ > 1) {
    repeat_channels(source, pixels, stride, channels, repeats_, reinterpret_cast<float*>(target));
    if (!layer.is_quantized()) return false;
    source = reinterpret_cast<const float*>(target);
    stride = channels *= repeats_;
  }
  const int64_t value_bytes = kWordBytes / values_per_word(layer.weights().encoding());
  const int64_t used_bytes = layer.weights().pixel_bytes() * repeats_;
  const bool fills_words = channels * value_bytes == used_bytes;
  if (channels * value_bytes == pixel_bytes_ && stride == channels && data.multipliers == nullptr)
    channels *= std::exchange(pixels, 1);
  const auto at = [&](int64_t offset) -> const void* {
    if (reads_bytes) return data.quantized_input + first + offset;
    return source + offset;
  };
  if (!layer.is_quantized() || (reads_bytes && fills_words && value_bytes == 1)) {
    for (int64_t pixel = 0; pixel < pixels; ++pixel)
      std::memcpy(target + pixel * pixel_bytes_, at(pixel * stride), channels * value_bytes);
    return false;
  }
  const float inverse = input_inverse_scale(data);
  const int32_t zero_point = data.quantization.zero_point;
  const int32_t top = (1 << scheme_bits(layer.shape().scheme)) - 1;
  const ProductKernels& kernels = layer.weights().kernels();
  const QuantizeKernel encode = reads_bytes ? kernels.recode : kernels.quantize;
  if (fills_words || groups == 1) {
    return encode({at(0), stride, target, pixel_bytes_, pixels, channels, inverse, zero_point, top,
                   data.multipliers});
  }
  bool has_nan = false;
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    has_nan |= encode({at(pixel * stride), channels / groups, target + pixel * pixel_bytes_,
                       used_bytes / groups, groups, channels / groups, inverse, zero_point, top,
                       data.multipliers, channels / groups});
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
    const int64_t first = image + (top * width.input + left) * channels;
    if (data.quantized_input != nullptr) return {data.quantized_input + first, false};
    return {reinterpret_cast<const std::byte*>(data.input + first), false};
  }
  const int64_t rows = (band.rows.count - 1) * window_.height.stride + window_.height.span();
  const int64_t columns = window_.width.input;
  const bool is_biased = layer.weights().encoding() == Encoding::Uint8;
  const int zero = is_biased ? data.quantization.zero_point : 0;
  bool has_nan = false;
  // Padding is written after the pixels to its left, whose last vector may have run over it.
  std::byte* written = scratch;
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t y = top + row / rows_.length * rows_.jump + row % rows_.length * rows_.step;
    if (y < 0 || y >= height.input) continue;
    for (int64_t slab = 0; slab < columns_.slabs; ++slab) {
      const int64_t first = left + slab * columns_.jump;
      const auto columns_before = [&](int64_t x) {
        return std::min(ceil_div(std::max<int64_t>(x - first, 0), columns_.step), columns_.length);
      };
      const int64_t begin = columns_before(0);
      const int64_t count = columns_before(width.input) - begin;
      if (count <= 0) continue;
      std::byte* target = scratch + (row * columns + slab * columns_.length + begin) * pixel_bytes_;
      std::memset(written, zero, target - written);
      has_nan |=
          convert(layer, data, image + (y * width.input + first + begin * columns_.step) * channels,
                  count, target);
      written = target + count * pixel_bytes_;
    }
  }
  std::memset(written, zero, scratch + rows * columns * pixel_bytes_ - written);
  return {scratch, has_nan};
}

}  // namespace assay
