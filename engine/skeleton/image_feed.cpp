#include "assay/skeleton/image_feed.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "assay/formats/image.h"
#include "assay/skeleton/input_layouts.h"

namespace assay {
namespace {

constexpr float kBrightestByte = 255;

bool counts_channels(const Dimension& dimension) {
  return dimension.size == 1 || dimension.size == 3 || dimension.size == 4;
}

void spread_over_channels(std::vector<float>& values, const char* name, float fallback,
                          size_t channels) {
  if (values.size() <= 1) values = std::vector(channels, values.empty() ? fallback : values[0]);
  if (values.size() != channels) {
    refuse("the {} has {} numbers, and the model's images have {} channel{}", name, values.size(),
           channels, channels == 1 ? "" : "s");
  }
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    refuse("the {} must be finite", name);
  }
}

}  // namespace

ImageFeed::ImageFeed(const Graph& graph, const ImageOptions& options) : options_(options) {
  if (graph.inputs.size() != 1) {
    refuse("images suit a model with one input, and this one takes {}",
           graph.inputs.empty() ? "none" : quoted_input_names(graph));
  }
  dtype_ = graph.inputs[0].dtype;
  if (!is_floating(dtype_) && dtype_ != DType::UInt8) {
    refuse("the model takes {}, and images give floats or uint8", kDTypeNames.name(dtype_));
  }
  if (dtype_ == DType::UInt8 && !(options.mean.empty() && options.std.empty())) {
    refuse("the model takes uint8 pixels, to which no mean or std can be applied");
  }
  if (graph.inputs[0].dimensions) read_dimensions(graph.inputs[0]);
  spread_over_channels(options_.mean, "mean", 0, channels_);
  spread_over_channels(options_.std, "std", 1, channels_);
  if (std::ranges::min(options_.std) <= 0) refuse("the std must be above 0");
  if (dtype_ == DType::UInt8 ||
      std::max(std::ranges::max(options_.mean), std::ranges::max(options_.std)) > 1) {
    full_scale_ = kBrightestByte;
  }
}

void ImageFeed::read_dimensions(const GraphInput& input) {
  const auto refuse_shape = [&] {
    refuse("the model takes {}, which is not one image of 1, 3 or 4 channels",
           input.format_dimensions());
  };
  std::span<const Dimension> axes = *input.dimensions;
  batched_ = axes.size() == 4 && axes[0].size.value_or(1) == 1;
  if (batched_) axes = axes.subspan(1);
  if (axes.size() != 3) refuse_shape();
  channels_last_ = !counts_channels(axes[0]) && counts_channels(axes[2]);
  const Dimension& channels = axes[channels_last_ ? 2 : 0];
  if (channels.size && !counts_channels(channels)) refuse_shape();
  channels_ = static_cast<int>(channels.size.value_or(channels_));
  height_ = axes[channels_last_ ? 0 : 1].size;
  width_ = axes[channels_last_ ? 1 : 2].size;
}

Tensor ImageFeed::normalized(const Tensor& pixels) const {
  Tensor result(DType::Float32, pixels.shape());
  const auto* from = pixels.data<uint8_t>();
  auto* to = result.data<float>();
  const bool swapped = options_.bgr && channels_ > 1;
  const float divisor = kBrightestByte / full_scale_;
  for (int64_t pixel = 0; pixel < pixels.size(); pixel += channels_) {
    for (int channel = 0; channel < channels_; ++channel) {
      const float value = from[pixel + (swapped && channel < 3 ? 2 - channel : channel)];
      to[pixel + channel] = (value / divisor - options_.mean[channel]) / options_.std[channel];
    }
  }
  return result;
}

Tensor ImageFeed::decode(std::string_view bytes) const {
  Tensor image = decode_image(bytes, channels_);
  image = normalized(
      resize_image(image, height_.value_or(image.shape()[0]), width_.value_or(image.shape()[1])));
  if (!channels_last_) image = image.transpose({2, 0, 1});
  Shape shape = image.shape();
  if (batched_) shape.insert(shape.begin(), 1);
  return image.cast(dtype_).contiguous().reshape(shape);
}

std::string ImageFeed::describe() const {
  const char* colours = options_.bgr ? "BGR" : "RGB";
  std::string text =
      fmt::format("Images are fed as {}{} from 0 to {}", channels_ == 1 ? "grey" : colours,
                  channels_ == 4 ? "A" : "", full_scale_);
  if (is_floating(dtype_)) {
    text += fmt::format(", less a mean of {} and over a std of {}", fmt::join(options_.mean, ","),
                        fmt::join(options_.std, ","));
  }
  if (height_) text += fmt::format(", stretched to a height of {}", *height_);
  if (width_) text += fmt::format("{} a width of {}", height_ ? " and" : ", stretched to", *width_);
  return text + '.';
}

}  // namespace assay
