#include "engine/skeleton/image_feed.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "assay/skeleton/image_options.h"
#include "engine/skeleton/input_layouts.h"

namespace assay {
namespace {

ImageSize scaled_size(ImageSize size, int64_t numerator, int64_t denominator) {
  const auto rounded = [&](int64_t side) {
    // A half goes to the even neighbour, as in Python.
    return std::max<int64_t>(
        1, std::llrint(static_cast<double>(side * numerator) / static_cast<double>(denominator)));
  };
  return {rounded(size.height), rounded(size.width)};
}

bool is_wider(ImageSize size, ImageSize box) {
  return size.width * box.height >= box.width * size.height;
}

ImageSize size_inside(ImageSize size, ImageSize box) {
  return is_wider(size, box) ? scaled_size(size, box.width, size.width)
                             : scaled_size(size, box.height, size.height);
}

ImageSize size_covering(ImageSize size, ImageSize box, int64_t longest_edge) {
  if (!is_wider(size, box)) {
    const auto [width, height] =
        size_covering({size.width, size.height}, {box.width, box.height}, longest_edge);
    return {height, width};
  }
  if (longest_edge == 0 || box.height * size.width <= longest_edge * size.height) {
    return {box.height, box.height * size.width / size.height};
  }
  // In floats and in this order, so that the long side falls a pixel short just where theirs does.
  const double exact =
      static_cast<double>(longest_edge * size.height) / static_cast<double>(size.width);
  const int64_t height = std::max<int64_t>(1, std::llrint(exact));
  if (height == size.height) return size;
  return {height, static_cast<int64_t>(exact * static_cast<double>(size.width) /
                                       static_cast<double>(size.height))};
}

ImageSize resized_size(ImageSize size, const ImageGeometry& geometry) {
  const ImageSize box = geometry.box;
  if (geometry.fit == ImageFit::Stretch || box == ImageSize()) {
    return {box.height > 0 ? box.height : size.height, box.width > 0 ? box.width : size.width};
  }
  if (box.width == 0) return scaled_size(size, box.height, size.height);
  if (box.height == 0) return scaled_size(size, box.width, size.width);
  if (geometry.fit == ImageFit::Crop) return size_covering(size, box, geometry.longest_edge);
  const ImageSize inside = size_inside(size, box);
  if (!geometry.fit && inside != box) {
    refuse(
        "the image is {}x{}, and {}x{} has another aspect ratio: say what the model was trained "
        "with, by --fit crop, --fit letterbox or --fit stretch",
        size.height, size.width, box.height, box.width);
  }
  return inside;
}

std::string describe_resize(const ImageGeometry& geometry) {
  const auto [height, width] = geometry.box;
  const char* verb = geometry.fit == ImageFit::Stretch ? "stretched" : "resized";
  if (width == 0) return fmt::format("{} to a height of {}", verb, height);
  if (height == 0) return fmt::format("{} to a width of {}", verb, width);
  const char* aim = geometry.fit == ImageFit::Letterbox ? "fit inside " : "";
  if (geometry.fit == ImageFit::Crop) aim = "cover ";
  return fmt::format("{} to {}{}x{}{}", verb, aim, height, width,
                     geometry.longest_edge > 0
                         ? fmt::format(" with no side above {}", geometry.longest_edge)
                         : "");
}

constexpr float kBrightestByte = 255;
// Of a picture in a result: some 30 kB for a photograph.
constexpr int64_t kLongestShownSide = 128;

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

// A mean is itself a pixel's value, so 0.5 can belong to only one range, and so can 127. A mean of
// 0 or 1 suits either, and one that its std contradicts suits neither.
std::optional<PixelRange> range_shown_by(const ImageOptions& options) {
  const auto all_between = [](const std::vector<float>& values, float low, float high) {
    return std::ranges::all_of(values, [&](float value) { return value > low && value < high; });
  };
  const auto all_are = [](const std::vector<float>& values, float level) {
    return std::ranges::count(values, level) == std::ssize(values);
  };
  if (all_are(options.mean, 0)) {
    if (!options.std.empty() && all_are(options.std, kBrightestByte)) return PixelRange::Bytes;
    return std::nullopt;
  }
  const bool is_unscaled = all_are(options.std, 1);
  if (all_between(options.mean, 0, 1) && (is_unscaled || all_between(options.std, 0, 1))) {
    return PixelRange::Unit;
  }
  if (all_between(options.mean, 1, INFINITY) &&
      (is_unscaled || all_between(options.std, 1, INFINITY))) {
    return PixelRange::Bytes;
  }
  return std::nullopt;
}

bool sets_values(const ImageOptions& options) {
  return options.pixel_range || !options.mean.empty() || !options.std.empty();
}

bool sets_size(const ImageOptions& options) {
  return options.fit || options.size || options.crop_pct || options.pad_level;
}

bool suits_fixed_sides(ImageSize size, ImageSize fixed) {
  return (fixed.height == 0 || fixed.height == size.height) &&
         (fixed.width == 0 || fixed.width == size.width);
}

std::string format_sides(ImageSize size) {
  const auto side = [](int64_t extent) { return extent > 0 ? std::to_string(extent) : "?"; };
  return side(size.height) + 'x' + side(size.width);
}

ImageGeometry geometry_from(const ImageOptions& options, ImageSize fixed) {
  if (options.crop_pct && options.fit != ImageFit::Crop) refuse("--crop-pct goes with --fit crop");
  if (options.pad_level && options.fit != ImageFit::Letterbox) {
    refuse("--pad-level goes with --fit letterbox");
  }
  const ImageSize size = options.size.value_or(fixed);
  if (std::max(size.height, size.width) > kMaxImageSide ||
      (options.size && std::min(size.height, size.width) < 1)) {
    refuse("an image's sides must be from 1 to {}, not {}x{}", kMaxImageSide, size.height,
           size.width);
  }
  if (!suits_fixed_sides(size, fixed)) {
    refuse("--image-size is {}, but the model takes {}", format_sides(size), format_sides(fixed));
  }
  const bool is_whole = size.height > 0 && size.width > 0;
  if ((options.fit && size == ImageSize()) || (options.crop_pct && !is_whole)) {
    refuse("the model leaves its images' size open: give --image-size HxW to fit them to");
  }
  ImageGeometry geometry{
      .fit = options.fit, .box = size, .pad_level = options.pad_level.value_or(0)};
  if (is_whole && options.fit && options.fit != ImageFit::Stretch) geometry.canvas = size;
  if (options.crop_pct) {
    constexpr double kLeastCropPct = 0.01;
    if (!std::isgreaterequal(*options.crop_pct, kLeastCropPct) || *options.crop_pct > 1) {
      refuse("--crop-pct must be from {} to 1", kLeastCropPct);
    }
    geometry.box = {static_cast<int64_t>(static_cast<double>(size.height) / *options.crop_pct),
                    static_cast<int64_t>(static_cast<double>(size.width) / *options.crop_pct)};
  }
  return geometry;
}

PixelValues values_from(const ImageOptions& options, DType dtype) {
  if (dtype == DType::UInt8) {
    if (!options.mean.empty() || !options.std.empty() || options.pixel_range == PixelRange::Unit) {
      refuse("the model takes uint8 pixels, to which no mean, std or other range can be applied");
    }
    return {kBrightestByte};
  }
  const auto range = options.pixel_range ? options.pixel_range : range_shown_by(options);
  // 0 stands for a range that is not known.
  return {!range ? 0 : range == PixelRange::Unit ? 1 : kBrightestByte, options.mean, options.std};
}

}  // namespace

Tensor ImageGeometry::apply(const Tensor& image) const {
  const Tensor resized = resize_image(image, resized_size(size_of_image(image), *this), resample);
  // As YOLO's letterbox has it, and as Hugging Face's crop of too small an image does.
  const OddPadding odd = fit == ImageFit::Letterbox ? OddPadding::After : OddPadding::Before;
  return canvas ? crop_or_pad_image(resized, *canvas, pad_level, odd) : resized;
}

std::string ImageGeometry::describe() const {
  std::string text;
  if (box != ImageSize()) {
    text = fmt::format("{} ({})", describe_resize(*this), kResampleNames.name(resample));
  }
  if (!canvas) return text;
  if (!text.empty()) text += ", and ";
  if (fit == ImageFit::Letterbox) return text + fmt::format("padded with level {}", pad_level);
  return text + fmt::format("cropped to the central {}x{}", canvas->height, canvas->width);
}

ImageFeed::ImageFeed(const Graph& graph, const ImageOptions& options) {
  if (graph.inputs.size() != 1) {
    refuse("images suit a model with one input, and this one takes {}",
           graph.inputs.empty() ? "none" : quoted_input_names(graph));
  }
  dtype_ = graph.inputs[0].dtype;
  if (!is_floating(dtype_) && dtype_ != DType::UInt8) {
    refuse("the model takes {}, and images give floats or uint8", kDTypeNames.name(dtype_));
  }
  if (graph.inputs[0].dimensions) read_dimensions(graph.inputs[0]);

  const std::filesystem::path config = options.preprocessor.empty()
                                           ? find_preprocessor_config(graph.origin.path)
                                           : options.preprocessor;
  // A model that takes bytes normalises them itself.
  const bool gives_values = !config.empty() && !sets_values(options) && is_floating(dtype_);
  const bool gives_size = !config.empty() && !sets_size(options);
  if (gives_values || gives_size) {
    preprocessor_ = config;
    preprocessor_gives_ = !gives_size ? "values" : gives_values ? "values and size" : "size";
  }
  geometry_ = gives_size ? read_preprocessor_geometry(config) : geometry_from(options, fixed_size_);
  geometry_.resample = options.resample.value_or(geometry_.resample);
  values_ = gives_values ? read_preprocessor_values(config) : values_from(options, dtype_);
  values_.bgr = values_.bgr || options.bgr;
  const auto check_values = [&] {
    spread_over_channels(values_.mean, "mean", 0, channels_);
    spread_over_channels(values_.std, "std", 1, channels_);
    if (std::ranges::min(values_.std) <= 0) refuse("the std must be above 0");
  };
  gives_values ? located_at(config.string(), check_values) : check_values();
  if (values_.white == 0) {
    refuse(
        "the model does not say what range its pixels have: give --pixel-range 0-1 or "
        "--pixel-range 0-255, with any --mean and --std on that scale");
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
  fixed_size_ = {axes[channels_last_ ? 0 : 1].size.value_or(0),
                 axes[channels_last_ ? 1 : 2].size.value_or(0)};
}

Tensor ImageFeed::pixels(std::string_view bytes) const {
  Tensor image = geometry_.apply(decode_image(bytes, channels_));
  if (!suits_fixed_sides(size_of_image(image), fixed_size_)) {
    refuse("{} makes it {}, but the model takes {}: give --fit in its place",
           preprocessor_.string(), format_sides(size_of_image(image)), format_sides(fixed_size_));
  }
  return image;
}

Tensor ImageFeed::input_of(const Tensor& pixels) const {
  Tensor image(DType::Float32, pixels.shape());
  const std::span<const uint8_t> from = pixels.values<uint8_t>();
  auto* to = image.data<float>();
  for (int channel = 0; channel < channels_; ++channel) {
    std::array<float, UINT8_MAX + 1> inputs{};
    for (int level = 0; level <= UINT8_MAX; ++level) {
      inputs[level] = static_cast<float>(
          (level * values_.white / kBrightestByte - values_.mean[channel]) / values_.std[channel]);
    }
    const int source = values_.bgr && channels_ > 1 && channel < 3 ? 2 - channel : channel;
    for (size_t pixel = 0; pixel < from.size(); pixel += channels_) {
      to[pixel + channel] = inputs[from[pixel + source]];
    }
  }
  if (!channels_last_) image = image.transpose({2, 0, 1});
  Shape shape = image.shape();
  if (batched_) shape.insert(shape.begin(), 1);
  return image.cast(dtype_).contiguous().reshape(shape);
}

SamplePicture ImageFeed::picture_of(const Tensor& pixels, std::string name) const {
  const ImageSize size = size_of_image(pixels);
  const int64_t longest = std::max({size.height, size.width, kLongestShownSide});
  const auto shown = [&](int64_t side) {
    return std::max<int64_t>(1, side * kLongestShownSide / longest);
  };
  const auto [least, greatest] = std::ranges::minmax(input_of(pixels).to_vector<float>());
  return {std::move(name), size, least, greatest,
          encode_png_base64(
              resize_image(pixels, {shown(size.height), shown(size.width)}, Resample::Bilinear))};
}

std::string ImageFeed::describe() const {
  const char* colours = values_.bgr ? "BGR" : "RGB";
  std::string text =
      fmt::format("Images are fed as {}{} from 0 to {:g}", channels_ == 1 ? "grey" : colours,
                  channels_ == 4 ? "A" : "", values_.white);
  if (std::ranges::count(values_.mean, 0) < channels_ ||
      std::ranges::count(values_.std, 1) < channels_) {
    text += fmt::format(", less a mean of {} and over a std of {}", fmt::join(values_.mean, ","),
                        fmt::join(values_.std, ","));
  }
  const std::string sizing = geometry_.describe();
  text += sizing.empty() ? ". They keep their size." : fmt::format(". They are {}.", sizing);
  if (preprocessor_.empty()) return text;
  return fmt::format("{} Their {} came from {}.", text, preprocessor_gives_,
                     preprocessor_.filename().string());
}

}  // namespace assay
