#include "assay/kernels/drivers/layer.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace assay {
namespace {

bool copies_axis(const WindowAxis& axis) {
  return axis.kernel == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.output == axis.input;
}

ConvolutionGeometry flattened(ConvolutionGeometry geometry) {
  Window& window = geometry.window;
  if (!copies_axis(window.height) || !copies_axis(window.width)) return geometry;
  const int64_t pixels = geometry.batch * window.height.input * window.width.input;
  geometry.batch = 1;
  window = {.width = {.input = pixels, .output = pixels}};
  return geometry;
}

}  // namespace

Layer::Layer(const ConvolutionGeometry& geometry, std::shared_ptr<const PackedWeights> weights,
             const ConvolutionOptions& options)
    : geometry_(flattened(geometry)),
      weights_(std::move(weights)),
      quantization_(options.input_quantization),
      activation_(options.activation),
      bias_(options.bias) {
  bias_.resize(geometry.out_channels + kMaxLanes);
  if (!is_int8()) return;
  scales_.resize(bias_.size());
  integer_start_.resize(bias_.size());
  const int64_t excess = weights_->encoding() == Encoding::Uint8 ? quantization_.zero_point : 0;
  for (int64_t channel = 0; channel < geometry.out_channels; ++channel) {
    scales_[channel] = quantization_.scale * weights_->scales()[channel];
    integer_start_[channel] = static_cast<int32_t>(-excess * weights_->level_sums()[channel]);
  }
}

Epilogue Layer::epilogue() const {
  const void* start = is_int8() ? static_cast<const void*>(integer_start_.data()) : bias_.data();
  return {static_cast<const std::byte*>(start), scales_.data(), bias_.data(), activation_};
}

const float* Layer::image(const float* input, const Band& band) const {
  const Window& window = geometry_.window;
  return input + band.image * window.height.input * window.width.input * geometry_.in_channels;
}

bool Layer::window_has_nan(const float* image, int64_t y, int64_t x, int64_t group) const {
  const auto& [height, width] = geometry_.window;
  const int64_t inputs = geometry_.in_channels / geometry_.groups;
  for (int64_t tap = 0; tap < height.kernel * width.kernel; ++tap) {
    const int64_t row = y * height.stride - height.pad_begin + tap / width.kernel * height.dilation;
    const int64_t column = x * width.stride - width.pad_begin + tap % width.kernel * width.dilation;
    if (row < 0 || row >= height.input || column < 0 || column >= width.input) continue;
    const float* first =
        image + (row * width.input + column) * geometry_.in_channels + group * inputs;
    if (std::any_of(first, first + inputs, [](float value) { return std::isnan(value); })) {
      return true;
    }
  }
  return false;
}

void Layer::restore_nans(const float* input, const Band& band, const Share& channels,
                         float* output) const {
  const int64_t outputs = geometry_.out_channels / geometry_.groups;
  const int64_t end = channels.first + channels.count;
  for (int64_t pixel = 0; pixel < band.pixels(); ++pixel) {
    const int64_t y = band.rows.first + pixel / band.columns.count;
    const int64_t x = band.columns.first + pixel % band.columns.count;
    float* results = output + (band.first_pixel + pixel) * geometry_.out_channels;
    for (int64_t group = channels.first / outputs; group * outputs < end; ++group) {
      if (!window_has_nan(image(input, band), y, x, group)) continue;
      std::fill(results + std::max(group * outputs, channels.first),
                results + std::min((group + 1) * outputs, end),
                std::numeric_limits<float>::quiet_NaN());
    }
  }
}

}  // namespace assay
