#pragma once

#include <optional>
#include <string>

#include "assay/formats/image.h"

namespace assay {

/// How an image is brought to a size of another aspect ratio.
enum class ImageFit {
  Crop,       ///< Resized until it covers the size; the centre is kept.
  Letterbox,  ///< Resized until it fits inside the size, and padded evenly.
  Stretch,
};

inline constexpr EnumNames<ImageFit, 3> kImageFitNames{"fit",
                                                       {{{ImageFit::Crop, "crop"},
                                                         {ImageFit::Letterbox, "letterbox"},
                                                         {ImageFit::Stretch, "stretch"}}}};

/// What is done to an upright image's size: a resize, and then a crop or padding. Sides are rounded
/// as Hugging Face's processors round them, since one pixel more shifts a whole crop.
struct ImageGeometry {
  /// Empty if no fit has been chosen: an image of another aspect ratio is then refused.
  std::optional<ImageFit> fit{};
  /// What `fit` aims at. A side of 0 is open, and with two there is no resize.
  ImageSize box{};
  /// If not 0, an image that would get a longer side by covering `box` is made smaller.
  int64_t longest_edge = 0;
  Resample resample = Resample::Bilinear;
  /// The size to which the resized image is cropped or padded, about its centre.
  std::optional<ImageSize> canvas{};
  uint8_t pad_level = 0;

  /// Throws InputError.
  Tensor apply(const Tensor& image) const;
  /// Such as "stretched to 32x32 (bilinear)". Empty if it does nothing.
  std::string describe() const;
};

}  // namespace assay
