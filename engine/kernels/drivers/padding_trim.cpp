#include "engine/kernels/drivers/padding_trim.h"

#include <algorithm>

#include "engine/kernels/micro/taps.h"

namespace assay {
namespace {

/// Shorter stretches cost more calls, which a smaller saving would not pay for.
constexpr double kMostKeptShare = 0.97;

double share_in_image(const WindowAxis& axis) {
  int64_t taps = 0;
  for (int64_t output = 0; output < axis.output; ++output) taps += taps_inside(axis, output).count;
  return static_cast<double>(taps) / static_cast<double>(axis.output * axis.kernel);
}

TapBox box_around(const Window& window, const Band& band, const Share& pixels) {
  TapBox box{window.height.kernel, 0, window.width.kernel, 0};
  for (int64_t pixel = pixels.first; pixel < pixels.first + pixels.count; ++pixel) {
    const Taps rows = taps_inside(window.height, band.rows.first + pixel / band.columns.count);
    const Taps columns = taps_inside(window.width, band.columns.first + pixel % band.columns.count);
    box = {std::min(box.top, rows.first), std::max(box.bottom, rows.first + rows.count),
           std::min(box.left, columns.first), std::max(box.right, columns.first + columns.count)};
  }
  return box;
}

}  // namespace

PaddingTrim::PaddingTrim(const Window& window, const Bands& bands, int64_t tile_rows,
                         bool trims_columns) {
  const auto& [height, width] = window;
  if (bands.size() == 0 || height.kernel * width.kernel == 1 ||
      share_in_image(height) * share_in_image(width) > kMostKeptShare)
    return;
  int64_t kept = 0;
  for (int64_t index = 0; index < bands.size() && bands[index].image == 0; ++index) {
    const Band band = bands[index];
    std::vector<Stretch>& own = stretches_.emplace_back();
    for (int64_t first = 0; first < band.pixels(); first += tile_rows) {
      const Share pixels{first, std::min(band.pixels() - first, tile_rows)};
      TapBox box = box_around(window, band, pixels);
      if (!trims_columns) box = {box.top, box.bottom, 0, width.kernel};
      if (own.empty() || own.back().box != box) own.push_back({{first, 0}, box});
      own.back().pixels.count += pixels.count;
      kept += pixels.count * box.taps();
    }
  }
  kept_share_ = static_cast<double>(kept) /
                static_cast<double>(height.output * width.output * height.kernel * width.kernel);
  if (kept_share_ > kMostKeptShare) *this = {};
}

}  // namespace assay
