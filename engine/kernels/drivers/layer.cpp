#include "assay/kernels/drivers/layer.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace assay {
namespace {

bool copies_axis(const WindowAxis& axis) {
  return axis.kernel == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.output == axis.input;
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
      weights_(source.shared(fmt::format("packed {}", static_cast<int>(arrangement)),
                             [&] { return PackedWeights(source, arrangement); })),
      quantization_(source.options->input_quantization),
      activation_(source.options->activation),
      bias_(source.options->bias) {
  bias_.resize(geometry().out_channels + kMaxLanes);
  if (!is_int8()) return;
  scales_.resize(bias_.size());
  integer_start_.resize(bias_.size());
  const int64_t excess = weights_->encoding() == Encoding::Uint8 ? quantization_.zero_point : 0;
  for (int64_t channel = 0; channel < geometry().out_channels; ++channel) {
    scales_[channel] = quantization_.scale * weights_->scales()[channel];
    integer_start_[channel] = static_cast<int32_t>(-excess * weights_->level_sums()[channel]);
  }
}

Epilogue Layer::epilogue() const {
  const void* start = is_int8() ? static_cast<const void*>(integer_start_.data()) : bias_.data();
  return {static_cast<const std::byte*>(start), is_int8() ? scales_.data() : nullptr, bias_.data(),
          activation_};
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

void Layer::restore_nans(const float* input, const Band& band, const Share& channels,
                         float* output) const {
  const int64_t outputs = geometry().out_channels / geometry().groups;
  const int64_t end = channels.first + channels.count;
  for (int64_t pixel = 0; pixel < band.pixels(); ++pixel) {
    const int64_t y = band.rows.first + pixel / band.columns.count;
    const int64_t x = band.columns.first + pixel % band.columns.count;
    float* results = output + (band.first_pixel + pixel) * geometry().out_channels;
    for (int64_t group = channels.first / outputs; group * outputs < end; ++group) {
      if (!window_has_nan(image(input, band), y, x, group)) continue;
      std::fill(results + std::max(group * outputs, channels.first),
                results + std::min((group + 1) * outputs, end),
                std::numeric_limits<float>::quiet_NaN());
    }
  }
}

}  // namespace assay
