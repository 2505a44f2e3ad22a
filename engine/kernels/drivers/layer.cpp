#include "engine/kernels/drivers/layer.h"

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
      output_quantization_(source.options->links.output),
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

void Layer::restore_nans(const float* input, const Band& band, const Share& channels,
                         float* results) const {
  const int64_t outputs = geometry().out_channels / geometry().groups;
  const int64_t end = channels.first + channels.count;
  for (int64_t pixel = 0; pixel < band.pixels(); ++pixel) {
    const int64_t y = band.rows.first + pixel / band.columns.count;
    const int64_t x = band.columns.first + pixel % band.columns.count;
    float* line = results + pixel * geometry().out_channels;
    for (int64_t group = channels.first / outputs; group * outputs < end; ++group) {
      if (!window_has_nan(image(input, band), y, x, group)) continue;
      std::fill(line + std::max(group * outputs, channels.first),
                line + std::min((group + 1) * outputs, end),
                std::numeric_limits<float>::quiet_NaN());
    }
  }
}

int64_t Layer::result_bytes(const Bands& bands) const {
  if (!output_quantization_) return 0;
  return round_up(bands.max_rows() * bands.max_columns() * geometry().out_channels * kWordBytes,
                  kAlignment);
}

float* Layer::results(const ConvolutionData& data, const Band& band, std::byte* scratch) const {
  return output_quantization_ ? reinterpret_cast<float*>(scratch)
                              : data.output + band.first_pixel * geometry().out_channels;
}

void Layer::finish(const ConvolutionData& data, const Band& band, const Share& channels,
                   bool had_nan, float* results) const {
  if (had_nan) restore_nans(data.input, band, channels, results);
  if (!output_quantization_) return;
  const int64_t stride = geometry().out_channels;
  write_quantized(*shape_.path,
                  {results + channels.first, stride, band.first_pixel * stride + channels.first,
                   stride, band.pixels(), channels.count},
                  *output_quantization_, data);
}

}  // namespace assay
