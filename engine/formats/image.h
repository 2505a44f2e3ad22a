#pragma once

#include <cstdint>
#include <string_view>

#include "assay/tensor/tensor.h"

namespace assay {

/// A larger image is refused before it is decoded.
inline constexpr int64_t kMaxImagePixels = int64_t{1} << 27;

/// Decodes a PNG or JPEG to uint8, height by width by `channels`: 1 for grey, 3 for RGB or 4 for
/// RGBA, whatever the file holds. Throws InputError.
Tensor decode_image(std::string_view bytes, int channels);

/// Stretches such an image with a triangle filter, which widens when it shrinks, so as not to
/// alias.
Tensor resize_image(const Tensor& image, int64_t height, int64_t width);

}  // namespace assay
