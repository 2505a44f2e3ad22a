// GraphicsMagick does the work. Most models are trained on images that Pillow has resized, and its
// filters give the same pixels. libvips shifts what it enlarges and OpenCV's filters alias, and
// each of those loads over a hundred shared libraries whenever the program starts.

#include "assay/formats/image.h"

#include <magick/api.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "engine/formats/file.h"

namespace assay {
namespace {

constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1a\n";
// The most pixels, at 16 bits in four channels, and not compressed.
constexpr uintmax_t kMaxImageFileBytes = 8 * kMaxImagePixels;
// Pillow's weights of red, green and blue in grey: those of ITU-R 601, in 65,536ths.
constexpr std::array<uint32_t, 3> kLumaWeights{19595, 38470, 7471};

using Picture = std::unique_ptr<Image, decltype(&DestroyImage)>;
using Settings = std::unique_ptr<ImageInfo, decltype(&DestroyImageInfo)>;
using MagickBytes = std::unique_ptr<void, decltype(&MagickFree)>;

// Readies the library for some calls on this thread, and holds what they complain of.
class MagickCalls {
 public:
  MagickCalls() {
    GetExceptionInfo(&complaint_);
    static const MagickPassFail started =
        InitializeMagickEx(nullptr, MAGICK_OPT_NO_SIGNAL_HANDER, &complaint_);
    if (started == MagickFail) throw Error("the image library could not start");
    // Its OpenMP threads would go on spinning, and slow whatever is timed next.
    SetMagickResourceLimit(ThreadsResource, 1);
  }
  MagickCalls(const MagickCalls&) = delete;
  MagickCalls& operator=(const MagickCalls&) = delete;
  ~MagickCalls() { DestroyExceptionInfo(&complaint_); }

  ExceptionInfo* complaint() { return &complaint_; }

  template <class Result>
  Result* require(Result* result) const {
    if (result != nullptr) return result;
    throw Error(fmt::format("the image library failed: {}",
                            complaint_.reason != nullptr ? complaint_.reason : "no reason given"));
  }
  Picture own(Image* made) const { return {require(made), DestroyImage}; }

 private:
  ExceptionInfo complaint_{};
};

void require_sane_size(ImageSize size) {
  if (size.height < 1 || size.width < 1 || size.height > kMaxImagePixels / size.width) {
    refuse("an image must have from 1 to {} pixels, not {}x{}", kMaxImagePixels, size.height,
           size.width);
  }
}

ImageSize size_of_picture(const Image& picture) {
  return {static_cast<int64_t>(picture.rows), static_cast<int64_t>(picture.columns)};
}

// With the format named, the library tries none of its many other decoders.
Settings settings_for(const char* format) {
  Settings settings(CloneImageInfo(nullptr), DestroyImageInfo);
  FormatString(settings->magick, "%s", format);
  FormatString(settings->filename, "%s:", format);
  return settings;
}

Picture picture_of(const Tensor& image, MagickCalls& calls) {
  const auto [height, width] = size_of_image(image);
  const int64_t channels = image.shape()[2];
  const Tensor colours =
      (channels == 1 ? image.broadcast_to({height, width, 3}) : image).contiguous();
  return calls.own(ConstituteImage(width, height, channels == 4 ? "RGBA" : "RGB", CharPixel,
                                   colours.raw(), calls.complaint()));
}

// The library's own conversion to bytes truncates, which would darken a resized image.
uint8_t rounded_byte(uint64_t level) { return (level * UINT8_MAX + MaxRGB / 2) / MaxRGB; }

Tensor image_of(const Image& picture, int64_t channels, MagickCalls& calls) {
  const auto [height, width] = size_of_picture(picture);
  Tensor image(DType::UInt8, {height, width, channels});
  auto* out = image.data<uint8_t>();
  for (int64_t y = 0; y < height; ++y) {
    const PixelPacket* row =
        calls.require(AcquireImagePixels(&picture, 0, y, width, 1, calls.complaint()));
    for (const PixelPacket& pixel : std::span(row, width)) {
      std::array<uint8_t, 4> levels{
          rounded_byte(pixel.red), rounded_byte(pixel.green), rounded_byte(pixel.blue),
          rounded_byte(MaxRGB - (picture.matte != 0 ? pixel.opacity : 0))};
      if (channels == 1) {
        levels[0] = (kLumaWeights[0] * levels[0] + kLumaWeights[1] * levels[1] +
                     kLumaWeights[2] * levels[2] + (1U << 15)) >>
                    16;
      }
      out = std::copy_n(levels.begin(), channels, out);
    }
  }
  return image;
}

// The decoder makes up what a JPEG lacks, and only warns, as it does of harmless quirks too. Since
// its first warning hides any other, the marker that ends the last scan is looked for here.
bool is_patched_up(std::string_view jpeg, const ExceptionInfo& complaint) {
  if (complaint.reason == nullptr) return false;
  const std::string_view warning = complaint.reason;
  constexpr size_t kNowhere = std::string_view::npos;
  return jpeg.find("\xff\xd9", jpeg.rfind("\xff\xda")) == kNowhere ||
         (warning.starts_with("Corrupt") && warning.find("extraneous bytes") == kNowhere);
}

// The library finds a JPEG's EXIF data by itself, but skips the chunk that holds a PNG's.
void attach_png_exif(std::string_view png, Image& picture) {
  constexpr size_t kFrameBytes = 12;  // A length and a type before the data, and a checksum after.
  for (size_t at = kPngSignature.size(); at + kFrameBytes <= png.size();) {
    size_t length = 0;
    for (const char byte : png.substr(at, 4)) length = length << 8 | static_cast<uint8_t>(byte);
    if (png.substr(at + 4, 4) == "eXIf") {
      const std::string exif = std::string("Exif\0\0", 6).append(png.substr(at + 8, length));
      SetImageProfile(&picture, "EXIF", reinterpret_cast<const uint8_t*>(exif.data()), exif.size());
      return;
    }
    at += kFrameBytes + length;
  }
}

OrientationType exif_orientation(const Image& picture) {
  const ImageAttribute* tag = GetImageAttribute(&picture, "EXIF:Orientation");
  const int64_t value = tag != nullptr ? std::strtol(tag->value, nullptr, 10) : 0;
  return value >= TopLeftOrientation && value <= LeftBottomOrientation
             ? static_cast<OrientationType>(value)
             : TopLeftOrientation;
}

// By adding up steps, as Pillow does, whose rounding decides between two that are equally near.
std::vector<int64_t> nearest_places(int64_t from, int64_t to) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  double centre = step / 2;
  std::vector<int64_t> places(to);
  for (int64_t& place : places) {
    place = std::min(static_cast<int64_t>(centre), from - 1);
    centre += step;
  }
  return places;
}

// The library's point filter takes the other pixel than Pillow's when two are equally near, as
// they always are when an image is halved.
Tensor nearest_pixels(const Tensor& image, ImageSize size) {
  const auto [height, width] = size_of_image(image);
  const int64_t channels = image.shape()[2];
  const Tensor packed = image.contiguous();
  const std::vector<int64_t> columns = nearest_places(width, size.width);
  Tensor picked(DType::UInt8, {size.height, size.width, channels});
  auto* out = picked.data<uint8_t>();
  for (const int64_t y : nearest_places(height, size.height)) {
    const auto* row = packed.data<uint8_t>() + y * width * channels;
    for (const int64_t x : columns) out = std::copy_n(row + x * channels, channels, out);
  }
  return picked;
}

}  // namespace

std::string read_image_bytes(const std::filesystem::path& path) {
  return read_file(
      path, {kMaxImageFileBytes,
             fmt::format("an image file cannot be larger than {} GiB", kMaxImageFileBytes >> 30)});
}

Tensor decode_image(std::string_view bytes, int channels) {
  const bool is_png = bytes.starts_with(kPngSignature);
  if (!is_png && !bytes.starts_with("\xff\xd8\xff")) refuse("this is not a PNG or JPEG image");
  MagickCalls calls;
  const Settings settings = settings_for(is_png ? "PNG" : "JPEG");
  const auto read = [&](const auto& reader) {
    Picture picture(reader(settings.get(), bytes.data(), bytes.size(), calls.complaint()),
                    DestroyImage);
    if (!picture || calls.complaint()->severity >= ErrorException) {
      refuse("the image is cut short or damaged");
    }
    return picture;
  };
  require_sane_size(size_of_picture(*read(PingBlob)));
  Picture picture = read(BlobToImage);
  if (is_png) {
    attach_png_exif(bytes, *picture);
  } else if (is_patched_up(bytes, *calls.complaint())) {
    refuse("the image is cut short or damaged");
  }
  if (picture->colorspace == CMYKColorspace) TransformColorspace(picture.get(), RGBColorspace);
  if (const OrientationType turn = exif_orientation(*picture); turn != TopLeftOrientation) {
    picture = calls.own(AutoOrientImage(picture.get(), turn, calls.complaint()));
  }
  return image_of(*picture, channels, calls);
}

Tensor resize_image(const Tensor& image, ImageSize size, Resample filter) {
  if (size_of_image(image) == size) return image;
  require_sane_size(size);
  if (filter == Resample::Nearest) return nearest_pixels(image, size);
  FilterTypes kernel = TriangleFilter;
  if (filter == Resample::Bicubic) kernel = CatromFilter;
  if (filter == Resample::Lanczos) kernel = LanczosFilter;
  MagickCalls calls;
  const Picture resized = calls.own(ResizeImage(picture_of(image, calls).get(), size.width,
                                                size.height, kernel, 1, calls.complaint()));
  return image_of(*resized, image.shape()[2], calls);
}

Tensor crop_or_pad_image(const Tensor& image, ImageSize size, uint8_t fill, OddPadding odd) {
  require_sane_size(size);
  Tensor canvas = Tensor::from_scalar(fill, {size.height, size.width, image.shape()[2]});
  Tensor from = image;
  Tensor to = canvas;
  for (const int axis : {0, 1}) {
    const int64_t shared = std::min(from.shape()[axis], to.shape()[axis]);
    from = from.slice(axis, (from.shape()[axis] - shared) / 2, shared);
    to = to.slice(axis, (to.shape()[axis] - shared + (odd == OddPadding::Before ? 1 : 0)) / 2,
                  shared);
  }
  to.assign(from);
  return canvas;
}

std::string encode_png_base64(const Tensor& image) {
  MagickCalls calls;
  const Picture picture = picture_of(image, calls);
  FormatString(picture->magick, "PNG");
  picture->depth = 8;
  size_t size = 0;
  const MagickBytes png(calls.require(ImageToBlob(settings_for("PNG").get(), picture.get(), &size,
                                                  calls.complaint())),
                        MagickFree);
  size_t length = 0;
  const MagickBytes text(
      calls.require(Base64Encode(static_cast<const unsigned char*>(png.get()), size, &length)),
      MagickFree);
  return {static_cast<const char*>(text.get()), length};
}

}  // namespace assay
