#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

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

/// What pixels run over, from black to white, before a mean and a std are applied.
enum class PixelRange { Unit, Bytes };

inline constexpr EnumNames<PixelRange, 2> kPixelRangeNames{
    "pixel range", {{{PixelRange::Unit, "0-1"}, {PixelRange::Bytes, "0-255"}}}};

/// Longer than any model's input, and short enough that products of sides cannot overflow.
inline constexpr int64_t kMaxImageSide = int64_t{1} << 20;

/// How the model was trained to see images, which its file does not say. There are two parts, the
/// values and the size. A preprocessor_config.json beside the model gives any part of which nothing
/// is set here. What is still unknown, and matters, is an error.
struct ImageOptions {
  // The values: an input is (pixel - mean) / std.

  /// Empty, one number, or one for each channel in the order that the model takes them.
  std::vector<float> mean{};
  std::vector<float> std{};  ///< Likewise.
  bool bgr = false;          ///< Blue comes first. It goes with a config's values too.
  /// Not needed where the mean and the std can belong to only one range, as 0.5 or 127 can.
  std::optional<PixelRange> pixel_range{};

  // The size.

  std::optional<ImageFit> fit{};  ///< Not needed for images that have the input's aspect ratio.
  /// For a model that leaves its height or width open. Without it, images keep their own size.
  std::optional<ImageSize> size{};
  /// With Crop, the share of the resized image that is kept: 0.875 resizes to 256 for 224.
  std::optional<double> crop_pct{};
  std::optional<uint8_t> pad_level{};  ///< With Letterbox, the grey of the bars; black if empty.
  /// Bilinear if empty. It goes with a config's size too.
  std::optional<Resample> resample{};

  std::filesystem::path preprocessor{};  ///< A config to read in place of the one beside the model.

  bool operator==(const ImageOptions&) const = default;
};

/// A prepared image, for a person to check.
struct SamplePicture {
  std::string name;  ///< Of its file.
  ImageSize size;    ///< As the model got it.
  double least = 0;  ///< Of the values that the model got.
  double greatest = 0;
  std::string png_base64;  ///< A small copy, in its natural colours.
};

}  // namespace assay
