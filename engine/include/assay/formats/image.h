#pragma once

// An image here is a uint8 tensor, height by width by channels: 1 for grey, 3 for RGB, 4 for RGBA.

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "assay/core/enum_names.h"
#include "assay/tensor/tensor.h"

namespace assay {

/// A larger image is refused before it is decoded.
inline constexpr int64_t kMaxImagePixels = int64_t{1} << 27;

struct ImageSize {
  int64_t height = 0;
  int64_t width = 0;

  bool operator==(const ImageSize&) const = default;
};

inline ImageSize size_of_image(const Tensor& image) { return {image.shape()[0], image.shape()[1]}; }

/// Pillow's filters of these names. All but the nearest widen when they shrink, so as not to alias.
enum class Resample { Nearest, Bilinear, Bicubic, Lanczos };

inline constexpr EnumNames<Resample, 4> kResampleNames{"filter",
                                                       {{{Resample::Nearest, "nearest"},
                                                         {Resample::Bilinear, "bilinear"},
                                                         {Resample::Bicubic, "bicubic"},
                                                         {Resample::Lanczos, "lanczos"}}}};

/// As read_file(), but a file too large to hold an image that Assay takes is refused unread.
std::string read_image_bytes(const std::filesystem::path& path);

/// Decodes a PNG or JPEG to `channels`, whatever the file holds, and turns it upright as its EXIF
/// orientation says. Throws InputError.
Tensor decode_image(std::string_view bytes, int channels);

/// Throws InputError for a size past the limit.
Tensor resize_image(const Tensor& image, ImageSize size, Resample filter);

/// Where padding that cannot be split evenly has its extra pixel.
enum class OddPadding { Before, After };

/// The central `size` of an image. Where the image is smaller, the rest has the grey level `fill`.
Tensor crop_or_pad_image(const Tensor& image, ImageSize size, uint8_t fill, OddPadding odd);

/// A PNG file of the image, in base64, as JSON and HTML can hold it.
std::string encode_png_base64(const Tensor& image);

}  // namespace assay
