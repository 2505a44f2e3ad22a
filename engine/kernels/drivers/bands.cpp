#include "engine/kernels/drivers/bands.h"

#include <numeric>

#include "assay/core/aligned_buffer.h"

namespace assay {
namespace {

WindowAxis crop_axis(WindowAxis axis, const Share& outputs) {
  axis.pad_begin -= outputs.first * axis.stride;
  axis.output = outputs.count;
  return axis;
}

}  // namespace

Window crop(Window window, const Band& band) {
  return {crop_axis(window.height, band.rows), crop_axis(window.width, band.columns)};
}

Bands::Bands(int64_t batch, const Window& window, int64_t max_pixels, int64_t parts, int64_t grain)
    : batch_(batch), height_(window.height.output), width_(window.width.output), grain_(grain) {
  if (batch_ * height_ * width_ == 0) {
    batch_ = 0;
    return;
  }
  const int64_t parts_per_image = parts / std::gcd(parts, batch_);
  if (width_ <= max_pixels && batch_ * height_ >= parts) {
    row_parts_ =
        std::min(height_, round_up(ceil_div(height_, max_pixels / width_), parts_per_image));
    return;
  }
  row_parts_ = height_;
  const int64_t parts_per_row = parts_per_image / std::gcd(parts_per_image, height_);
  column_parts_ =
      std::min(ceil_div(width_, grain_), round_up(ceil_div(width_, max_pixels), parts_per_row));
}

Band Bands::operator[](int64_t index) const {
  const int64_t image = index / column_parts_ / row_parts_;
  const Share rows = share_of(height_, index / column_parts_ % row_parts_, row_parts_);
  const Share columns = share_of(width_, index % column_parts_, column_parts_, grain_);
  return {image, rows, columns, (image * height_ + rows.first) * width_ + columns.first};
}

int64_t Bands::max_rows() const { return ceil_div(height_, row_parts_); }

int64_t Bands::max_columns() const {
  return std::min(width_, ceil_div(ceil_div(width_, grain_), column_parts_) * grain_);
}

}  // namespace assay
