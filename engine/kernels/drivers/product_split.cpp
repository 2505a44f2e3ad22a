#include "engine/kernels/drivers/product_split.h"

#include <algorithm>
#include <numeric>

namespace assay {
namespace {

/// A band's input and output stay in the second-level cache while the panels pass over them.
constexpr int64_t kBandBytes = 256 << 10;
/// Every band reads all the weights, so it must be large enough to pay for that.
constexpr int64_t kMinBandPixels = 96;
/// The weights for one pass over a band's rows, which must share that cache with it.
constexpr int64_t kBlockBytes = 64 << 10;

int64_t band_pixels(const ConvolutionGeometry& geometry, const WeightLayout& weights) {
  const auto& [height, width] = geometry.window;
  const int64_t new_pixels =
      std::min(height.stride, height.kernel) * std::min(width.stride, width.kernel);
  const int64_t words =
      new_pixels * geometry.groups * weights.group_words() + geometry.out_channels;
  return std::max(kBandBytes / (words * kWordBytes), kMinBandPixels);
}

/// The vectors of sums that one pixel keeps.
int64_t sum_vectors(const WeightLayout& weights) {
  int64_t vectors = 0;
  for (const Panel& panel : weights.panels()) {
    vectors += weights.arrangement() == Arrangement::Columns ? panel.columns
                                                             : panel.width / weights.path().lanes;
  }
  return vectors;
}

int64_t steps_per_pixel(const WeightLayout& weights) {
  return weights.bytes() / kWordBytes / weights.path().lanes;
}

int product_workers(const LayerShape& shape, const WeightLayout& weights) {
  // Starting and storing a sum takes as long as this many of its terms.
  constexpr int64_t kEpilogueSteps = 8;
  return workers_for(padded_rows(shape.geometry.output_pixels()) *
                         (steps_per_pixel(weights) + kEpilogueSteps * sum_vectors(weights)),
                     shape.threads);
}

/// Workers either share the input and divide the weights, or the reverse. They divide the larger.
int64_t divide_channels(const ConvolutionGeometry& geometry, const WeightLayout& weights,
                        int workers) {
  const int64_t pixels = geometry.output_pixels();
  const int64_t panels = std::ssize(weights.panels());
  if (pixels < 4 * kTileRows * workers) return std::min<int64_t>(panels, workers);
  const int64_t words = geometry.groups * weights.group_words() + geometry.out_channels;
  if (weights.bytes() <= pixels * words * kWordBytes) return 1;
  // With this many panels each, one more hardly unbalances the workers.
  constexpr int64_t kManyPanels = 8;
  return panels >= kManyPanels * workers ? workers : std::gcd(panels, workers);
}

int64_t words_per_block(const WeightLayout& weights) {
  if (weights.arrangement() != Arrangement::Rows) return weights.depth();
  const int64_t limit = kBlockBytes / (weights.path().panel_columns * kWordBytes);
  return round_up(ceil_div(weights.depth(), ceil_div(weights.depth(), limit)), kChunkWords);
}

}  // namespace

ProductSplit::ProductSplit(const LayerShape& shape, const WeightLayout& weights)
    : workers(product_workers(shape, weights)),
      channel_parts(divide_channels(shape.geometry, weights, workers)),
      bands(shape.geometry.batch, shape.geometry.window, band_pixels(shape.geometry, weights),
            ceil_div(workers, channel_parts)),
      staging(shape.geometry, weights, bands, true),
      block_words(words_per_block(weights)) {}

int64_t padded_rows(int64_t rows) { return std::max<int64_t>(round_up(rows, 2), 4); }

ConvolutionWork product_work(const LayerShape& shape, const WeightLayout& weights,
                             const ProductSplit& split) {
  const ConvolutionGeometry& geometry = shape.geometry;
  const int64_t tasks = ceil_div(split.bands.size() * split.channel_parts, split.workers);
  const int64_t rows = padded_rows(ceil_div(geometry.output_pixels(), split.bands.size()));
  const auto panels =
      static_cast<double>(ceil_div(std::ssize(weights.panels()), split.channel_parts));
  const double share = panels / static_cast<double>(weights.panels().size());
  const auto each = [&](int64_t count) { return static_cast<double>(tasks * count); };
  const auto& [height, width] = geometry.window;
  const bool joins_taps = geometry.groups == 1 && split.staging.window().width.dilation == 1;
  const int64_t runs = height.kernel * (joins_taps ? 1 : width.kernel);
  const int64_t blocks = ceil_div(
      weights.depth(), multiplies_integers(shape.scheme, 16) ? kChunkWords : split.block_words);
  // A tile one vector wide has too few sums to hide the latency of their products.
  const bool is_narrow = weights.arrangement() == Arrangement::Rows &&
                         weights.panels().front().width == weights.path().lanes;
  const int64_t vector_bytes = weights.path().lanes * kWordBytes;
  return {.product_steps = each(rows * steps_per_pixel(weights)) * share * (is_narrow ? 1.5 : 1),
          .result_vectors = each(rows * sum_vectors(weights) * blocks) * share,
          .copied_vectors =
              each(split.staging.bytes() * values_per_word(weights.encoding()) / vector_bytes),
          .pieces = each(ceil_div(rows, kTileRows) * runs) * panels,
          .streamed_bytes = static_cast<double>((geometry.input_pixels() * geometry.in_channels +
                                                 geometry.output_pixels() * geometry.out_channels) *
                                                kWordBytes) /
                            split.workers,
          .weight_bytes = static_cast<double>(weights.bytes()),
          .workers = split.workers};
}

}  // namespace assay
