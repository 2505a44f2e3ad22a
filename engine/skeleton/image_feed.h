#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "assay/graph/graph.h"

namespace assay {

/// How pixels become a model's input: (pixel - mean) / std. Pixels run from 0 to 1, or from 0 to
/// 255 if any mean or std is above 1.
struct ImageOptions {
  // Each is empty, one number, or one for each channel in the order that the model takes them.
  std::vector<float> mean{};
  std::vector<float> std{};
  bool bgr = false;

  bool operator==(const ImageOptions&) const = default;
};

/// Turns image files into a model's one input. It takes from the model the number of channels,
/// whether they come first or last, and any fixed height and width.
class ImageFeed {
 public:
  /// Throws InputError if the model takes no image, or the options do not fit it.
  ImageFeed(const Graph& graph, const ImageOptions& options);

  /// Throws InputError for bytes that are not a whole PNG or JPEG image.
  Tensor decode(std::string_view bytes) const;
  /// A sentence on what decode() does.
  std::string describe() const;

 private:
  void read_dimensions(const GraphInput& input);
  Tensor normalized(const Tensor& pixels) const;

  DType dtype_ = DType::Float32;
  bool batched_ = true;
  bool channels_last_ = false;
  int channels_ = 3;
  std::optional<int64_t> height_;
  std::optional<int64_t> width_;
  ImageOptions options_;  // With a mean and a std for each channel.
  float full_scale_ = 1;
};

}  // namespace assay
