#include <algorithm>
#include <cmath>

#include "assay/skeleton/image_options.h"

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

}  // namespace assay
