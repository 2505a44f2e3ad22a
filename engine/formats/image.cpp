#include "assay/formats/image.h"

#include <stb_image.h>
#include <stb_image_resize.h>

#include <cstring>
#include <memory>

namespace assay {
namespace {

void require_sane_size(int64_t height, int64_t width) {
  if (height < 1 || width < 1 || height > kMaxImagePixels / width) {
    refuse("an image must have from 1 to {} pixels, not {}x{}", kMaxImagePixels, height, width);
  }
}

}  // namespace

Tensor decode_image(std::string_view bytes, int channels) {
  // stb would also try its other, less tested, decoders.
  if (!bytes.starts_with("\x89PNG\r\n\x1a\n") && !bytes.starts_with("\xff\xd8")) {
    refuse("this is not a PNG or JPEG image");
  }
  if (bytes.size() > INT32_MAX) refuse("an image file cannot be larger than 2 GiB");
  const auto* data = reinterpret_cast<const stbi_uc*>(bytes.data());
  const auto size = static_cast<int>(bytes.size());
  int width = 0;
  int height = 0;
  int stored_channels = 0;
  if (stbi_info_from_memory(data, size, &width, &height, &stored_channels) == 0) {
    refuse("the image's header is damaged, or of a kind or size that is not supported");
  }
  require_sane_size(height, width);
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load_from_memory(data, size, &width, &height, &stored_channels, channels),
      stbi_image_free);
  if (!pixels) refuse("the image is cut short or damaged");
  Tensor image(DType::UInt8, {height, width, channels});
  std::memcpy(image.raw(), pixels.get(), image.size());
  return image;
}

Tensor resize_image(const Tensor& image, int64_t height, int64_t width) {
  const Shape& from = image.shape();
  if (from[0] == height && from[1] == width) return image;
  require_sane_size(height, width);
  Tensor resized(DType::UInt8, {height, width, from[2]});
  const auto narrow = [](int64_t extent) { return static_cast<int>(extent); };
  if (stbir_resize_uint8_generic(image.contiguous().data<uint8_t>(), narrow(from[1]),
                                 narrow(from[0]), 0, resized.data<uint8_t>(), narrow(width),
                                 narrow(height), 0, narrow(from[2]), STBIR_ALPHA_CHANNEL_NONE, 0,
                                 STBIR_EDGE_CLAMP, STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR,
                                 nullptr) == 0) {
    throw Error("there is not enough memory to resize the image");
  }
  return resized;
}

}  // namespace assay
