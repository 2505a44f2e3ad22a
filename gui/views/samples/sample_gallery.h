#pragma once

#include <array>
#include <span>

#include "assay/skeleton/image_feed.h"
#include "gui/figures/tensor_picture.h"

namespace assay::gui {

class ThemedLabel;

/// Null if a saved result's is damaged.
QImage imageOf(const SamplePicture& picture);
/// Such as "224×224".
QString fedSizeText(const SamplePicture& picture);
/// Such as "-2.12 to 2.64".
QString fedRangeText(const SamplePicture& picture);

/// The first prepared images side by side, each with its size, its name and its values' range.
class SampleGallery : public QWidget {
 public:
  SampleGallery();

  /// With none, it says what it is for.
  void setPictures(std::span<const SamplePicture> pictures);

 private:
  std::array<PictureBox*, kShownSamples> boxes_{};
  std::array<ThemedLabel*, kShownSamples> names_{};
  ThemedLabel* hint_;
};

}  // namespace assay::gui
