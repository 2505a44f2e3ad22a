#pragma once

// Start here for images. A file is decoded and turned upright (formats/image), brought to size
// (ImageGeometry), and normalised. The model says what shape it takes; how it was trained to see
// images comes from the caller (image_options), or from a file beside it (preprocessor_config).

#include <string>
#include <string_view>

#include "assay/graph/graph.h"
#include "assay/skeleton/image_options.h"
#include "engine/skeleton/preprocessor_config.h"

namespace assay {

/// Enough to see how images are cropped, and few enough to keep in every result.
inline constexpr size_t kShownSamples = 4;

/// Turns image files into a model's one input. It takes from the model the number of channels,
/// whether they come first or last, and any fixed height and width.
class ImageFeed {
 public:
  /// Throws InputError if the model takes no image, the options do not fit it, or the range of its
  /// pixels cannot be known.
  ImageFeed(const Graph& graph, const ImageOptions& options);

  /// The image, upright and at its final size. Throws InputError for bytes that are not a whole PNG
  /// or JPEG image, and if it cannot be known how to bring that to the model's size.
  Tensor pixels(std::string_view bytes) const;
  /// What the model takes for those.
  Tensor input_of(const Tensor& pixels) const;
  /// Both in turn.
  Tensor decode(std::string_view bytes) const { return input_of(pixels(bytes)); }

  SamplePicture picture_of(const Tensor& pixels, std::string name) const;
  /// Sentences on what decode() does.
  std::string describe() const;
  /// The config that it follows; empty if it follows none.
  const std::filesystem::path& preprocessor() const { return preprocessor_; }

 private:
  void read_dimensions(const GraphInput& input);

  DType dtype_ = DType::Float32;
  bool batched_ = true;
  bool channels_last_ = false;
  int channels_ = 3;
  ImageSize fixed_size_;  // 0 for a side that the model leaves open.
  ImageGeometry geometry_;
  PixelValues values_;  // With a mean and a std for each channel.
  std::filesystem::path preprocessor_;
  std::string preprocessor_gives_;
};

}  // namespace assay
