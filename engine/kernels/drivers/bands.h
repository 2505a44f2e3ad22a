#pragma once

#include <cstdint>

#include "assay/kernels/window.h"
#include "engine/kernels/drivers/workers.h"

namespace assay {

/// Output pixels that are neighbours in memory: whole rows of one image, or a part of one row.
struct Band {
  int64_t image;
  Share rows;
  Share columns;
  int64_t first_pixel;  ///< Counted through the whole batch.

  int64_t pixels() const { return rows.count * columns.count; }
};

/// `window` with only the band's outputs.
Window crop(Window window, const Band& band);

/// Cuts a batch of output maps into nearly equal bands.
class Bands {
 public:
  /// Bands have about `max_pixels` at most, and where possible `parts` divides their number.
  /// A row is cut at multiples of `grain`.
  Bands(int64_t batch, const Window& window, int64_t max_pixels, int64_t parts, int64_t grain);

  int64_t size() const { return batch_ * row_parts_ * column_parts_; }
  Band operator[](int64_t index) const;

  int64_t max_rows() const;
  int64_t max_columns() const;

 private:
  int64_t batch_;
  int64_t height_;
  int64_t width_;
  int64_t grain_;
  int64_t row_parts_ = 1;
  int64_t column_parts_ = 1;
};

}  // namespace assay
