#include <algorithm>
#include <cstring>

#include "engine/kernels/drivers/product_driver.h"

namespace assay {
namespace {

/// A tile of patches stays in the second-level cache while the panels pass over it.
constexpr int64_t kPatchTileBytes = 128 << 10;
/// Every tile reads all the weights, so it must be large enough to pay for that.
constexpr int64_t kMinPatchTileRows = 4 * kTileRows;

/// Copies a tile of patches into the rows of a matrix, and multiplies that.
class Im2colDriver final : public ProductDriver {
 public:
  explicit Im2colDriver(Layer layer)
      : ProductDriver(std::move(layer), /*trims=*/false),
        row_bytes_(weights().depth() * kWordBytes) {
    const int64_t fitting = kPatchTileBytes / row_bytes_ / kTileRows * kTileRows;
    const int64_t rows =
        std::min(std::max(fitting, kMinPatchTileRows), std::ssize(patches().row_offsets));
    for (int64_t row = 0; row < rows; ++row) matrix_.row_offsets.push_back(row * row_bytes_);
    matrix_.blocks = cut_into_blocks({{0, weights().depth()}});
  }

 private:
  int64_t tile_rows() const { return std::ssize(matrix_.row_offsets); }

  int64_t compute_bytes() const override { return round_up(tile_rows() * row_bytes_, kAlignment); }

  void compute(const std::byte* staged, int64_t pixels, std::span<const Panel> panels,
               Results results, std::byte* scratch) const override {
    for (int64_t first = 0; first < pixels; first += tile_rows()) {
      const int64_t rows = std::min(pixels - first, tile_rows());
      for (int64_t row = 0; row < rows; ++row) {
        copy_patch(staged + patches().row_offsets[first + row], scratch + row * row_bytes_);
      }
      multiply(scratch, matrix_, {{{{0, rows}, &matrix_.blocks}}}, panels,
               results + first * out_channels());
    }
  }

  void copy_patch(const std::byte* patch, std::byte* target) const {
    for (const std::vector<WordRun>& block : patches().blocks) {
      for (const WordRun& run : block) {
        std::memcpy(target, patch + run.offset, run.words * kWordBytes);
        target += run.words * kWordBytes;
      }
    }
  }

  int64_t row_bytes_;
  RowPattern matrix_;
};

/// With one tap, the staged pixels already are the matrix.
bool needs_copy(const ConvolutionGeometry& geometry) { return geometry.taps() > 1; }

SharedDriver make_im2col(const LayerSource& source, TileSize /*tile*/) {
  Layer layer(source, Arrangement::Rows);
  if (!needs_copy(layer.geometry())) return std::make_shared<ProductDriver>(std::move(layer));
  return std::make_shared<Im2colDriver>(std::move(layer));
}

ConvolutionWork im2col_work(const LayerShape& given, TileSize /*tile*/) {
  const LayerShape shape = flattened(given);
  const WeightLayout weights(shape, Arrangement::Rows);
  const ProductSplit split(shape, weights);
  ConvolutionWork work = product_work(shape, weights, split);
  const ConvolutionGeometry& geometry = shape.geometry;
  if (!needs_copy(geometry)) return work;
  const double patches = static_cast<double>(geometry.output_pixels() * weights.groups()) /
                         static_cast<double>(ceil_div(split.workers, split.channel_parts));
  const int64_t runs = weights.groups() == 1 ? geometry.window.height.kernel : geometry.taps();
  work.copied_vectors +=
      patches * static_cast<double>(ceil_div(weights.depth(), shape.path->lanes));
  work.pieces += patches * static_cast<double>(runs);
  return work;
}

}  // namespace

AlgorithmEntry im2col_algorithm() {
  return {ConvolutionAlgorithm::Im2col, im2col_work, make_im2col};
}

}  // namespace assay
