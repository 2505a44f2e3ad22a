#pragma once

#include <array>
#include <span>

#include "engine/skeleton/image_feed.h"
#include "gui/figures/tensor_picture.h"
#include "gui/views/panel.h"

namespace assay::gui {

/// The first prepared images side by side, each with its size, its name and its values' range.
class SampleGallery : public QWidget {
 public:
  SampleGallery();

  /// With none, it says what it is for.
  void setPictures(std::span<const SamplePicture> pictures);

 private:
  std::array<PictureBox*, kShownSamples> boxes_{};
  std::array<ThemedLabel*, kShownSamples> names_{};
  ThemedLabel* hint_ = newNote("Samples that are images appear here, as the model gets them.");
};

}  // namespace assay::gui
