#pragma once

#include <vector>

#include "engine/kernels/drivers/bands.h"

namespace assay {

/// The taps of a window from `top` to before `bottom`, and from `left` to before `right`.
struct TapBox {
  int64_t top;
  int64_t bottom;
  int64_t left;
  int64_t right;

  int64_t taps() const { return (bottom - top) * (right - left); }
  auto operator<=>(const TapBox&) const = default;
};

/// Neighbouring pixels of a band that read only padding outside one box.
struct Stretch {
  Share pixels;
  TapBox box;
};

/// Finds the products with padding that a layer can leave out. They are many where the image is
/// small beside the window: a third of a 3×3 layer's in the first and the last row of outputs.
class PaddingTrim {
 public:
  /// Trims nothing.
  PaddingTrim() = default;
  /// Stretches are whole register tiles of `tile_rows`. Unless it `trims_columns`, a box is as wide
  /// as the window.
  PaddingTrim(const Window& window, const Bands& bands, int64_t tile_rows, bool trims_columns);

  /// Of all the products, those that are left.
  double kept_share() const { return kept_share_; }
  /// By band of one image. Empty if there is too little to gain.
  const std::vector<std::vector<Stretch>>& stretches() const { return stretches_; }

 private:
  std::vector<std::vector<Stretch>> stretches_;
  double kept_share_ = 1;
};

}  // namespace assay
