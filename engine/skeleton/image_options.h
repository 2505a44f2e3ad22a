#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "assay/skeleton/image_geometry.h"

namespace assay {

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

}  // namespace assay
